// Many clients at once, with cancellations and killed workers. Shared by a test and the benchmark.
import { connectBridge } from "../src/client/index.ts";
import { COUNTING, parse, scalar, scaling, vector } from "./support.ts";

const CLIENTS = 8;
const LENGTHS = [1, 7, 1000, 150_000];

/**
 * Makes `count` requests. Every `upset`th one kills the worker or starts an endless loop and
 * cancels it. Returns how many ended each way; a wrong answer counts as "wrong".
 */
export async function soak(server, count, upset, onRequest = (_done: number) => {}) {
  const tally: Record<string, number> = {};
  let next = 0;

  async function request(engine, id) {
    if (id % upset === upset - 1 && Math.floor(id / upset) % 2 === 0) {
      const counting = await engine.compile(parse(COUNTING));
      await counting.run([scalar("f64", -1)], { signal: AbortSignal.timeout(300) });
      return false;
    }
    if (id % upset === upset - 1) for (const pid of server.workers()) process.kill(pid, "SIGKILL");
    const [length, factor] = [LENGTHS[id % 4], 2 + (id % 3)];
    const executable = await engine.compile(parse(scaling(length, factor)));
    // No two requests have the same answer.
    const input = {
      ...vector(0),
      shape: [length],
      data: new Float64Array(length).map((_, i) => id + i),
    };
    const isRight = ({ data }, scale) =>
      data.length === length && data.every((x, i) => x === (id + i) * scale);
    if (id % 11 === 0) {
      await executable.run([vector(1, 2, 3)]);
      return false;
    }
    if (id % 5 > 0) return isRight((await executable.run([input])).results[0], factor);
    const held = [await engine.upload(input)];
    try {
      for (const step of [0, 1]) held.push(...(await executable.runResident([held[step]])).results);
      return isRight(await held[2].read(), factor ** 2);
    } finally {
      for (const resident of held) resident.dispose();
    }
  }

  async function client() {
    const engine = await connectBridge(server).engine();
    while (next < count) {
      const id = next++;
      const outcome = await request(engine, id).then(
        (right) => (right ? "right" : "wrong"),
        (error) => (error.name === "TimeoutError" ? "cancelled" : (error.code ?? String(error))),
      );
      tally[outcome] = (tally[outcome] ?? 0) + 1;
      onRequest(id);
    }
  }

  await Promise.all(Array.from({ length: CLIENTS }, client));
  return tally;
}
