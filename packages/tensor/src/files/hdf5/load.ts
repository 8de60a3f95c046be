// Damage can make the HDF5 library loop for ever, or spoil it for the next file. So each file is
// read by a thread of its own, which is stopped when its time is up.
import { InputError } from "../../errors.ts";
import { DAMAGED, isHdf5, type Variable } from "./variable.ts";

type Outcome = { readonly variables: Map<string, Variable> } | { readonly fault: string };

/** What the thread posts: more time that it needs, as it learns what the file holds; then the outcome. */
export type Hdf5Message = { readonly seconds: number } | Outcome;

export interface Hdf5Thread {
  postMessage(bytes: Uint8Array): void;
  terminate(): unknown;
}

/** Starts a thread that gives its one message to `serveHdf5`. */
export type SpawnHdf5 = (
  onMessage: (message: Hdf5Message) => void,
  onError: () => void,
) => Promise<Hdf5Thread>;

const NOT_STARTED =
  "the reader of HDF5 files could not be loaded. Reload and try again online, or save the arrays with numpy.savez.";

async function outcomeOf(bytes: Uint8Array, spawn: SpawnHdf5): Promise<Outcome> {
  let thread: Hdf5Thread | undefined;
  let clock: ReturnType<typeof setInterval> | undefined;
  let [allowed, spent] = [0, 0];
  const outcome = await new Promise<Outcome>((resolve) => {
    // Counting ticks leaves out the time for which this thread is busy, or the machine asleep.
    const tick = () => {
      if (++spent < allowed) return;
      resolve({
        fault: `it is an HDF5 file that was still being read after ${spent} s, so it is probably damaged. Save it again, or save the arrays with numpy.savez.`,
      });
    };
    const onError = () => resolve({ fault: clock ? DAMAGED : NOT_STARTED });
    const onMessage = (message: Hdf5Message) => {
      if (!("seconds" in message)) return resolve(message);
      allowed += message.seconds;
      // Not before the first message, since fetching the reader may be slow.
      clock ??= setInterval(tick, 1000);
    };
    spawn(onMessage, onError)
      .then((started) => (thread = started).postMessage(bytes))
      .catch(onError);
  });
  clearInterval(clock);
  thread?.terminate();
  return outcome;
}

const outcomes = new WeakMap<Uint8Array, Outcome>();

/** Reads the HDF5 files among these. Await it before giving the same bytes to `readArrays`. */
export async function loadHdf5(
  files: readonly { readonly bytes: Uint8Array }[],
  spawn: SpawnHdf5,
): Promise<void> {
  for (const { bytes } of files) {
    if (isHdf5(bytes)) outcomes.set(bytes, await outcomeOf(bytes, spawn));
  }
}

export function loadedVariables(bytes: Uint8Array): Map<string, Variable> {
  const outcome = outcomes.get(bytes);
  if (!outcome) throw new InputError("it is an HDF5 file. Give it by itself, outside any archive.");
  if ("fault" in outcome) throw new InputError(outcome.fault);
  return outcome.variables;
}
