import { hostedFragment } from "@refinery/workspace";
import { type ReactNode, useState } from "react";
import { problemsOf } from "../store/problem.ts";
import { attempt, useStore } from "../store/store.ts";
import { Field } from "../ui/Field.tsx";
import { analyst } from "../worker/client.ts";
import { useAnswer } from "../worker/useAnswer.ts";
import { downloadBundle, downloadPage } from "./downloads.ts";
import { pinnedDocument } from "./pinned.ts";

function Copyable({
  label,
  text,
  href,
}: {
  label: string;
  text: string;
  href?: string;
}): ReactNode {
  const [copied, setCopied] = useState<string>();
  const copy = async () => {
    // A page served over plain http has no clipboard.
    await navigator.clipboard?.writeText(text).then(() => setCopied(text));
    if (!navigator.clipboard)
      throw new Error("The browser does not let the page copy. Select the link and press Ctrl+C.");
  };
  return (
    <>
      <span>
        {href ? (
          <a href={href} target="_blank" rel="noreferrer">
            {label}
          </a>
        ) : (
          label
        )}
      </span>
      <span className="row">
        <input
          readOnly
          className="mono spacer"
          aria-label={label}
          value={text}
          onFocus={({ target }) => target.select()}
        />
        <button aria-label={`Copy: ${label}`} onClick={() => attempt(copy())}>
          {copied === text ? "Copied" : "Copy"}
        </button>
      </span>
    </>
  );
}

/** Made from the page's folder and the document alone, so no token can enter. */
function Links({ fragment }: { fragment: string }): ReactNode {
  const [workbench, presentation] = ["./", "present.html"].map(
    (page) => `${new URL(page, location.href).href}#${fragment}`,
  );
  const source = presentation.replaceAll("&", "&amp;").replaceAll('"', "%22");
  return (
    <div className="form">
      <Copyable label="Link" text={workbench} />
      <Copyable label="Presentation" text={presentation} href={presentation} />
      <Copyable
        label="Embed"
        text={`<iframe src="${source}" title="A Refinery model" width="100%" height="640" style="border: 0"></iframe>`}
      />
    </div>
  );
}

export default function Share(): ReactNode {
  const document = useStore((state) => state.document);
  const [hosted, setHosted] = useState("");
  const { value, problems } = useAnswer(
    async () => ({
      document,
      fragment: await analyst.call("share", "fragment", await pinnedDocument()),
    }),
    [document],
  );
  const made = value?.document === document ? value : undefined;
  const fragment = hosted ? hostedFragment(hosted) : made?.fragment;
  function setAddress(text: string): string | void {
    try {
      if (text.trim()) hostedFragment(text);
      setHosted(text.trim());
    } catch (error) {
      return problemsOf(error)[0].message;
    }
  }
  return (
    <div className="share">
      <h2>As a link</h2>
      {fragment && <Links fragment={fragment} />}
      {!fragment && (
        <p className={made || problems ? "warning" : "muted"} role="status">
          {problems?.[0].message ??
            (made
              ? "This model is too large for a link. Send a bundle, or put one on the web and link to that."
              : "Making the link…")}
        </p>
      )}
      {fragment && /^(localhost|127\.|\[::1\])/.test(location.hostname) && (
        <p className="muted">
          This Refinery is on your own machine. A colleague opens the link by pasting it into their
          page.
        </p>
      )}
      <Field
        label="Address of a hosted model"
        placeholder="Or link to a hosted file: https://…"
        value={hosted}
        onCommit={setAddress}
      />
      <h2>As a file</h2>
      <div className="row">
        <button onClick={() => attempt(downloadBundle())}>Bundle, with results</button>
        <button onClick={() => attempt(downloadPage())}>Offline page</button>
      </div>
    </div>
  );
}
