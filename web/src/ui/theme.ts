import { create } from "zustand";

const KEY = "refinery.theme";
const system = matchMedia("(prefers-color-scheme: dark)");

function preferred(): boolean {
  try {
    const stored = localStorage.getItem(KEY);
    if (stored) return stored === "dark";
  } catch {
    // A sandboxed frame may not read storage.
  }
  return system.matches;
}

export const useTheme = create(() => ({ dark: false }));

function apply(dark: boolean): void {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  useTheme.setState({ dark });
}

apply(preferred());
system.addEventListener("change", () => apply(preferred()));

export function useDark(): boolean {
  return useTheme((state) => state.dark);
}

/** Choosing the system's theme goes back to following the system. */
export function setDark(dark: boolean): void {
  apply(dark);
  if (dark === system.matches) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, dark ? "dark" : "light");
}
