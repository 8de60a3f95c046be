import { chosen, own, standIn } from "@refinery/runner";
import { edit, useStore } from "../store/store.ts";

/** Makes up the named argument, or else each one that has no value. */
export function generateInputs(argument?: string): void {
  const ports = useStore.getState().summary?.arguments ?? [];
  edit(({ inputs }) => {
    const made = ports.flatMap((port, i) => {
      const isWanted = argument === undefined ? !own(inputs, port.name) : port.name === argument;
      return isWanted && !port.contents ? [[port.name, chosen(standIn(port, i))]] : [];
    });
    return { inputs: { ...inputs, ...Object.fromEntries(made) } };
  });
}
