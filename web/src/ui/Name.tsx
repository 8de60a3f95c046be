import { Fragment, type ReactNode } from "react";

/** Names often differ only at their ends, so a long one wraps at its joints and is not cut. */
export function Name({ children }: { readonly children: string }): ReactNode {
  return (
    <span className="wrapped-name">
      {children.split(/(?=[[./_])/, 64).map((part, i) => (
        <Fragment key={i}>
          <wbr />
          {part}
        </Fragment>
      ))}
    </span>
  );
}
