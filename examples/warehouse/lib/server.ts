// Serves the page on this machine only, and streams the robot's state to it.

import { readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { PALLETS, RADIUS, SHELVES, STATIONS } from "./hall";

export class Server {
  private readonly page = readFileSync(new URL("page.html", import.meta.url));
  private readonly viewers = new Set<ServerResponse>();
  private readonly http = createServer((request, response) => this.answer(request, response));

  constructor(
    port: number,
    private readonly onButton: (isPressed: boolean) => void,
  ) {
    this.http.on("error", (error) => console.error(`There is no page: ${error.message}. Try --port.`));
    this.http.listen(port, "127.0.0.1", () => console.log(`Watch at ${this.origin()}`));
  }

  /** A viewer that has fallen behind misses this state. */
  show(state: object): void {
    for (const viewer of this.viewers) {
      if (!viewer.writableNeedDrain) viewer.write(`data: ${JSON.stringify(state)}\n\n`);
    }
  }

  close(): void {
    this.http.close();
    this.http.closeAllConnections();
  }

  private origin(): string {
    return `http://127.0.0.1:${(this.http.address() as AddressInfo).port}`;
  }

  private answer(request: IncomingMessage, response: ServerResponse): void {
    switch (`${request.method} ${request.url}`) {
      case "GET /":
        response.writeHead(200, { "content-type": "text/html; charset=utf-8" }).end(this.page);
        break;
      case "GET /events":
        response.writeHead(200, { "content-type": "text/event-stream" });
        response.write(`event: hall\ndata: ${JSON.stringify({ SHELVES, PALLETS, STATIONS, RADIUS })}\n\n`);
        this.viewers.add(response.on("close", () => this.viewers.delete(response)));
        break;
      case "POST /stop":
      case "POST /resume": {
        // Another site's page must not be able to start the robot.
        const own = [this.origin(), this.origin().replace("127.0.0.1", "localhost"), undefined];
        const isOwn = own.includes(request.headers.origin);
        if (isOwn) this.onButton(request.url === "/stop");
        response.writeHead(isOwn ? 204 : 403).end();
        break;
      }
      default:
        response.writeHead(404).end();
    }
  }
}
