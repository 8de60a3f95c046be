import { Download } from "lucide-react";
import type { ReactNode, RefObject } from "react";
import { download, downloadPicture } from "../ui/download.ts";
import { Menu, MenuItem } from "../ui/Menu.tsx";

interface Props {
  /** What is saved, as in "Download the trace". */
  readonly label: string;
  /** Without its ending. */
  readonly file: string;
  /** The element that holds the plot, if there is a picture. */
  readonly holder: RefObject<Element | null> | undefined;
  readonly csv: () => string;
  readonly csvDetail?: string | undefined;
  /** Why nothing can be saved now. */
  readonly refusal?: string | undefined;
  /** Further items. */
  readonly children?: ReactNode;
}

export function SaveMenu(props: Props): ReactNode {
  const { label, file, holder, csv, csvDetail, refusal, children } = props;
  return (
    <Menu label={`Download ${label}`} icon={Download}>
      <MenuItem
        disabled={!holder || !!refusal}
        detail={refusal}
        run={() => downloadPicture(file, holder?.current ?? null)}
      >
        Picture (.png)
      </MenuItem>
      <MenuItem disabled={!!refusal} detail={csvDetail} run={() => download(`${file}.csv`, csv())}>
        Table (.csv)
      </MenuItem>
      {children}
    </Menu>
  );
}
