import {
  extentsOf,
  inputsAt,
  lastLeg,
  makeReference,
  moduleDigest,
  reproduce,
  storedPlan,
  type Verdict,
  withoutState,
} from "@refinery/runner";
import { compareTensors, InputError, writeNpz } from "@refinery/tensor";
import {
  type Document,
  documentFragment,
  offlinePage,
  type Reference,
  writeBundle,
  writeScripts,
} from "@refinery/workspace";
import { version } from "../../../package.json";
import { once } from "../run/worker.ts";
import { platformOf } from "../store/engines.ts";
import { checkMemory, checkPorts, portBytes, USE_COMMAND } from "../worker/memory.ts";
import type { Session } from "../worker/session.ts";

/** Where a played step's state is too large for a link, the reader's page replays it. */
export function fragment(_: Session, document: Document): string | undefined {
  const played = document.played && withoutState(document.played);
  return documentFragment(document) ?? (played && documentFragment({ ...document, played }));
}

/** Whether the stored run is still the run that these choices make. */
function stillHolds(session: Session, document: Document): boolean {
  const { reference } = document;
  if (reference?.module !== moduleDigest(document)) return false;
  const inputs = inputsAt(session, session.job.state);
  return (
    Object.entries(session.sizes).every(([name, size]) => reference.sizes[name] === size) &&
    inputs.length === reference.inputs.length &&
    inputs.every(
      (tensor, i) => compareTensors(tensor, reference.inputs[i].tensor, { rtol: 0, atol: 0 }).equal,
    )
  );
}

/** With the author's stored results while they hold, else with those of a run made now. */
export async function bundle(plain: Session, document: Document): Promise<Blob> {
  const session = plain.with({ state: document.played && lastLeg(document.played).state });
  session.check();
  checkPorts(session);
  if (stillHolds(session, document)) return draft(session, document);
  const reference = makeReference(session.analysis, await once(session), version);
  return draft(session, { ...document, reference });
}

/** As it stands, with no run. */
export function draft(_: Session, document: Document): Blob {
  return new Blob([writeBundle(document)]);
}

export function page(_: Session, document: Document, script: string, style: string): Blob {
  return offlinePage(document, script, style);
}

export function scripts(session: Session): Blob {
  const { analysis, sizes, job } = session;
  const platform = platformOf(job.engine);
  const { module } = session.refined(platform);
  checkPorts(session);
  const results = analysis.results.map(({ name, dtype, shape }) => ({
    name,
    dtype,
    shape: extentsOf(shape, sizes) ?? [],
  }));
  if (analysis.dataDependent.length > 0) {
    throw new InputError(
      "Some sizes depend on the data, so JAX cannot run this module. Share a bundle instead.",
    );
  }
  const inputs = inputsAt(session, session.job.state).map((tensor, i) => ({
    name: analysis.arguments[i].name,
    tensor,
  }));
  return new Blob([writeScripts({ module, platform, inputs, results })]);
}

/** Runs the stored inputs on the chosen engine. */
export async function check(
  session: Session,
  reference: Reference,
): Promise<{ verdicts: Verdict[]; edited: boolean }> {
  const stored = storedPlan(session, reference);
  checkPorts(stored);
  return {
    verdicts: await reproduce(stored, reference, await stored.engine(), stored),
    edited: reference.module !== moduleDigest(session.job),
  };
}

/** Every argument, as `refinery run --inputs` reads them. */
export function inputsFile(session: Session): Uint8Array {
  const { analysis, sizes } = session;
  session.check();
  checkMemory(analysis, sizes, (at) => 2 * portBytes(analysis.arguments, at), USE_COMMAND);
  return writeNpz(
    inputsAt(session, session.job.state).map((tensor, i) => [analysis.arguments[i].name, tensor]),
  );
}
