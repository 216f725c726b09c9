import { randomUUID } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SluiceProcess } from "./process";

export const OPERATOR = { email: "ada@example.com", password: "correct horse battery", tenant_name: "Acme" };

/** A real Sluice with its own Postgres, on a free loopback port. */
export class Server {
  url = "";
  setupLink = "";
  /** The session that set-up began. Tests share it, because checking a password is slow on purpose. */
  sessionToken = "";
  readonly #adminToken = randomUUID();
  #folder = "";
  #settings: Record<string, string> = {};
  #process: SluiceProcess | undefined;
  #simulator: SluiceProcess | undefined;
  #killed = false;

  /** Serves the demo models or, given steps, a scripted model for each. */
  async start(steps?: Record<string, object>, settings: Record<string, string> = {}): Promise<void> {
    this.#folder = await mkdtemp(join(tmpdir(), "sluice-web-"));
    this.#settings = { ...settings, ...(steps && { SLUICE_CONFIG: await this.#simulate(steps) }) };
    this.setupLink = await (await this.#serve("127.0.0.1:0")).printed(/(http\S+#token=\S+)\n/);
  }

  /** Uses the first-run link, and so creates the operator. */
  async setUp(): Promise<void> {
    const { headers } = await this.#call("POST", "/setup", { ...OPERATOR, token: this.setupLink.split("#token=")[1] });
    this.sessionToken = /sluice_session=([^;]+)/.exec(headers.getSetCookie().join(";"))?.[1] ?? "";
  }

  /** Calls the admin API. */
  async admin<Result>(method: string, path: string, body?: object): Promise<Result> {
    return (await this.#call(method, `/admin${path}`, body)).json();
  }

  async setLimits(limits: Record<string, unknown>): Promise<void> {
    await this.#call("PATCH", "/admin/tenants/acme", { limits });
  }

  async outcomeOf(requestId: string): Promise<unknown> {
    const response = await this.#call("GET", `/admin/requests/${requestId}`);
    return (await response.json()).outcome;
  }

  async openStreams(): Promise<unknown> {
    const response = await this.#call("GET", "/admin/tenants/acme/usage");
    return (await response.json()).open_streams;
  }

  async kill(): Promise<void> {
    this.#killed = true;
    await this.#process?.end("SIGKILL");
  }

  async restart(address = new URL(this.url).host): Promise<void> {
    await this.#serve(address);
    this.#killed = false;
  }

  async stop(): Promise<void> {
    try {
      // A killed Sluice leaves its Postgres running, and the next one clears it away.
      if (this.#killed) await this.restart("127.0.0.1:0");
    } finally {
      await this.#process?.end("SIGTERM");
      await this.#simulator?.end("SIGTERM");
      await rm(this.#folder, { recursive: true, force: true });
    }
  }

  async #serve(address: string): Promise<SluiceProcess> {
    this.#process = new SluiceProcess([], this.#folder, {
      ...this.#settings,
      SLUICE_LISTEN: address,
      SLUICE_DATA_DIR: join(this.#folder, "data"),
      SLUICE_ADMIN_TOKEN: this.#adminToken,
      SLUICE_DRAIN_TIMEOUT: "0s",
    });
    this.url = await this.#process.printed(/models at (\S+)\n/);
    return this.#process;
  }

  /** Starts the simulator, and returns the name of a policy file that points at it. */
  async #simulate(steps: Record<string, object>): Promise<string> {
    const forEachModel = (describe: (step: object) => object) =>
      Object.fromEntries(Object.entries(steps).map(([name, step]) => [name, describe(step)]));
    const write = (name: string, value: object) => writeFile(join(this.#folder, name), JSON.stringify(value));

    const script = forEachModel((step) => ({ script: [step] }));
    await write("script.json", script);
    this.#simulator = new SluiceProcess(["simulate", "--listen=127.0.0.1:0", "--script=script.json"], this.#folder);
    await write("policy.json", {
      providers: { scripted: { kind: "openai", base_url: await this.#simulator.printed(/is at (\S+)\n/) } },
      models: forEachModel(() => ({ provider: "scripted", timeouts: { first_token: "5m", idle: "5m" } })),
    });
    return "policy.json";
  }

  async #call(method: string, path: string, body?: object): Promise<Response> {
    const response = await fetch(`${this.url}/api/v1${path}`, {
      method,
      headers: { Authorization: `Bearer ${this.#adminToken}`, "Content-Type": "application/json", "X-Sluice-Web": "1" },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${method} ${path} gave ${response.status}: ${await response.text()}`);
    return response;
  }
}
