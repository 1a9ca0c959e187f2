// dist/lobby.js, which the build makes from lib.rs and start.js.

export interface MemoryLobby {
  handle_open(now: number, connection: number, world: string, capabilities: bigint): void;
  handle_frame(now: number, connection: number, bytes: Uint8Array): void;
  handle_closed(connection: number): void;
  poll_output(): { connection: number; frame?: Uint8Array; free(): void } | undefined;
  kick(now: number, id: string): void;
  ban(now: number, subject: string): void;
  unban(now: number, subject: string): void;
  announce(now: number, json: string): void;
  free(): void;
}

export function startLobby(rules: string, seed: Uint8Array): MemoryLobby;
