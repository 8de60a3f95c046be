/** A fault in what the user gave us, as opposed to a bug. Its message is shown as it stands. */
export class InputError extends Error {
  override readonly name: string = "InputError";
}
