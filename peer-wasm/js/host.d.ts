// What a peer needs of a runtime that is not a page. src/browser/ uses these parts of the web's interfaces and no others.

/** A handler may be unset at any time, and is never called from inside a call of the driver's. */
type Handler<Event = void> = ((event: Event) => void) | undefined;

export interface Host {
  openSocket(url: string): HostSocket;
  /** Throws if there is no WebRTC, and the peer then goes through the loader. */
  openConnection(configuration: { iceServers: HostIceServer[] }): HostConnection;
  /** Calls back once the input that waits by now has been handled. */
  setImmediate(callback: () => void): void;
  /** Why the last socket did not open. */
  socketFailure(): string;
}

export interface HostIceServer {
  urls: string[];
  username: string;
  credential: string;
}

/** As a `WebSocket`. */
export interface HostSocket {
  readonly readyState: number;
  readonly bufferedAmount: number;
  onopen?: Handler<any> | null;
  onmessage?: Handler<any> | null;
  onclose?: Handler<any> | null;
  /** `bytes` is a view of the wasm's memory, which changes after the call. */
  send(bytes: Uint8Array): void;
  close(): void;
}

/** As an `RTCPeerConnection`. Both channels are created before the offer or the answer. */
export interface HostConnection {
  readonly connectionState: string;
  onconnectionstatechange?: Handler;
  onicecandidate?: Handler<{ candidate: { candidate: string } }>;
  createDataChannel(label: string, options: RTCDataChannelInit): HostChannel;
  createOffer(): Promise<{ sdp: string }>;
  createAnswer(): Promise<{ sdp: string }>;
  setLocalDescription(): Promise<void>;
  setRemoteDescription(description: { type: "offer" | "answer"; sdp: string }): Promise<void>;
  addIceCandidate(candidate: { candidate: string }): Promise<void>;
  close(): void;
}

/** As an `RTCDataChannel`. */
export interface HostChannel {
  readonly readyState: RTCDataChannelState;
  readonly bufferedAmount: number;
  bufferedAmountLowThreshold?: number;
  onopen?: Handler;
  onclose?: Handler;
  onbufferedamountlow?: Handler;
  onmessage?: Handler<{ data: unknown }>;
  /** As for a socket. */
  send(bytes: Uint8Array): void;
}
