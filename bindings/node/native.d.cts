// The functions of native/. Every string that holds more than a name is JSON.

declare namespace native {
  function catalogue(): string;
  function forModel(result: string): string;

  class NativeToolkit {
    constructor(settings: string, sandbox: NativeSandbox | undefined, dispatch: (request: string) => Promise<string>);
    tools(): string;
    instructions(): string;
    guardOperator(): [account: string, publicKey: string] | null;
    needsToken(): boolean;
    definitions(dialect: string): string;
    start(method: string, params: string, key: string | undefined, callId: string | undefined, dryRun: boolean, account: string | undefined): string | { result(): Promise<string>; cancel(): void };
    manage(request: string): Promise<string>;
    signQueryPayment(body: Buffer): Promise<Buffer>;
  }

  class NativeSandbox {
    constructor(port: number, mirrorPort: number);
    readyLine(): string;
    advanceClock(seconds: number): void;
    inject(fault: string): void;
    close(): void;
  }
}

export = native;
