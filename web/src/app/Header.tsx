import { Moon, Sun } from "lucide-react";
import type { ReactNode } from "react";
import { EnginePicker } from "../engine/EnginePicker.tsx";
import { ExamplesMenu } from "../gallery/ExamplesMenu.tsx";
import { RunButton } from "../run/RunButton.tsx";
import { RecentButton, ShareButton } from "../share/buttons.tsx";
import { useStore } from "../store/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { setDark, useDark } from "../ui/theme.ts";
import { DownloadMenu, OpenMenu } from "./menus.tsx";
import { UndoButtons } from "./UndoButtons.tsx";

export function Header(): ReactNode {
  const title = useStore((state) => state.document.title);
  const dark = useDark();
  return (
    <header className="page-header">
      <h1>
        <img src={`${import.meta.env.BASE_URL}icon.svg`} alt="" width={20} height={20} />
        <span>Refinery</span>
      </h1>
      <nav aria-label="Model">
        <ExamplesMenu />
        <OpenMenu />
        <DownloadMenu />
        <ShareButton />
        <RecentButton />
      </nav>
      <UndoButtons />
      <p className="header-title">{title}</p>
      <IconButton
        icon={dark ? Sun : Moon}
        label={dark ? "Use the light theme" : "Use the dark theme"}
        onClick={() => setDark(!dark)}
      />
      <div className="header-run">
        <EnginePicker />
        <RunButton />
      </div>
    </header>
  );
}
