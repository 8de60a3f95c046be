import { hostedFragment } from "@refinery/workspace";
import { type ReactNode, useState } from "react";
import { reset } from "../run/control.ts";
import { useRun } from "../run/state.ts";
import { problemsOf } from "../store/problem.ts";
import { attempt, useStore } from "../store/store.ts";
import { savedName } from "../ui/download.ts";
import { Field } from "../ui/Field.tsx";
import { analyst } from "../worker/client.ts";
import { useAnswer } from "../worker/useAnswer.ts";
import { downloadBundle, downloadPage, fileName } from "./downloads.ts";
import { pinnedDocument } from "./pinned.ts";

function Copyable({
  label,
  text,
  opens,
}: {
  label: string;
  text: string;
  opens?: boolean;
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
        {opens ? (
          <a href={text} target="_blank" rel="noreferrer">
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

function frame(address: string): string {
  const source = address.replaceAll("&", "&amp;").replaceAll('"', "%22");
  return `<iframe src="${source}" title="A Refinery model" width="100%" height="640" style="border: 0"></iframe>`;
}

/** The bridge, for one, lets no other site frame its pages. */
async function allowsFraming(): Promise<boolean> {
  const response = await fetch("present.html", { method: "HEAD" }).catch(() => undefined);
  if (!response?.ok || response.headers.has("x-frame-options")) return false;
  return !/frame-ancestors (?!\*)/.test(response.headers.get("content-security-policy") ?? "");
}

/** Made from the page's folder and the document alone, so no token can enter. */
const linkTo = (page: string, fragment: string) =>
  `${new URL(page, location.href).href}#${fragment}`;

/** Frames the presentation where other sites can, and otherwise the offline page. */
function Embed({ fragment }: { fragment: string | undefined }): ReactNode {
  const name = useStore((state) => savedName(fileName(state.document, "html")));
  const { value: framed } = useAnswer(allowsFraming, []);
  if (framed === undefined) return null;
  if (framed && fragment) {
    return <Copyable label="Embed" text={frame(linkTo("present.html", fragment))} />;
  }
  return (
    <>
      <Copyable label="Embed" text={frame(encodeURIComponent(name))} />
      <p className="wide muted">
        To embed it,{" "}
        <button className="link" onClick={() => attempt(downloadPage())}>
          download {name}
        </button>{" "}
        and put that file beside your own page. It needs no server.
      </p>
    </>
  );
}

export default function Share(): ReactNode {
  const document = useStore((state) => state.document);
  const [hosted, setHosted] = useState("");
  const course = useRun(({ output }) => (output && output.step > 1 ? output.course : undefined));
  const { value, problems } = useAnswer(async () => {
    const pinned = await pinnedDocument();
    const fragment = await analyst.call("share", "fragment", pinned);
    return { document, course, fragment, step: pinned.played?.step };
  }, [document, course]);
  const made = value?.document === document && value.course === course ? value : undefined;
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
      {made?.step && (
        <p className="muted">
          What you share opens at step {made.step}, as on screen.{" "}
          <button className="link" onClick={reset}>
            Go back to step 1
          </button>
        </p>
      )}
      <h2>As a link</h2>
      {fragment && (
        <div className="form">
          <Copyable label="Link" text={linkTo("./", fragment)} />
          <Copyable label="Presentation" text={linkTo("present.html", fragment)} opens />
        </div>
      )}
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
      <h2>In your own page</h2>
      <div className="form">{(fragment || made) && <Embed fragment={fragment} />}</div>
      <h2>As a file</h2>
      <div className="row">
        <button onClick={() => attempt(downloadBundle())}>Bundle, with results</button>
        <button onClick={() => attempt(downloadPage())}>Offline page</button>
      </div>
    </div>
  );
}
