/** A fault in what the user gave us, as opposed to a bug. Its message is shown as it stands. */
export class InputError extends Error {
  override readonly name: string = "InputError";
}

/** Runs `work`, and puts `place` before the message of any InputError that it throws. */
export function within<T>(place: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof InputError) throw new InputError(`${place}: ${error.message}`);
    throw error;
  }
}

/** A piece of the user's text, short enough for a message. */
export function quoted(text: string): string {
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 57)}...` : text);
}
