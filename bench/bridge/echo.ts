// Plain loopback HTTP, to measure the bridge against: takes a body, then sends as many bytes back.
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";

const chunk = new Uint8Array(2 ** 20);

async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
  let left = 0;
  for await (const piece of request) left += (piece as Buffer).length;
  for (; left > 0; left -= chunk.length) {
    if (!response.write(chunk.subarray(0, left))) await once(response, "drain");
  }
  response.end();
}

const server = createServer((request, response) => void answer(request, response));
server.listen(0, "127.0.0.1", () =>
  console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`),
);
