// The entry of present.html, which shows what its fragment names.
import { openFragment } from "../open/links.ts";
import { present } from "./start.tsx";

const fragment = /(^|[#&])(document|url|example)=/.test(location.hash)
  ? location.hash.slice(1)
  : "example=orbits";
addEventListener("hashchange", () => location.reload());
present(() => openFragment(fragment), `./#${fragment}`);
