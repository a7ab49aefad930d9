// Runs the sample proxy of config/ on loopback, with only its addresses and certificate changed.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort, inRepo, kill, until } from "../js/world.js";

const env = { PATH: `${process.env.PATH}:/usr/sbin` };
const missing = ["nginx", "openssl"].find((program) => spawnSync(program, ["-v"], { env }).error);

/** Why the proxy cannot be tried here, or false. */
export const skip = missing !== undefined && `no ${missing}: install it`;

/**
 * @param {import("node:test").TestContext} t The test at whose end it stops.
 * @param {string} node The URL of the node behind it.
 * @returns {Promise<string>} The proxy's URL. Its certificate is self-signed.
 */
export async function startProxy(t, node) {
  const folder = await mkdtemp(join(tmpdir(), "fairplay-nginx-"));
  const certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=node -keyout privkey.pem -out fullchain.pem";
  execFileSync("openssl", certificate.split(" "), { cwd: folder, env, stdio: "pipe" });

  const port = await freePort();
  const sample = (await readFile(inRepo("config/nginx-stacks-node.conf"), "utf8"))
    .replace("listen 443", `listen 127.0.0.1:${port}`)
    .replaceAll("/etc/ssl/fairplay", folder)
    .replaceAll("http://127.0.0.1:20443", node);
  // The default places for these belong to root.
  const scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${folder};`).join(" ");
  const file = join(folder, "nginx.conf");
  await writeFile(file, `daemon off; master_process off; pid ${folder}/pid; events {} http { access_log off; ${scratch}\n${sample}}`);

  const nginx = spawn("nginx", ["-e", "stderr", "-c", file], { env, stdio: ["ignore", "ignore", "inherit"] });
  t.after(() => kill(nginx).then(() => rm(folder, { recursive: true })));
  await until("nginx to listen", async () => {
    const socket = connect(port, "127.0.0.1");
    await once(socket, "connect");
    return socket.destroy();
  });
  return `https://127.0.0.1:${port}`;
}
