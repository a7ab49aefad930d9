import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const onPath = (name) => (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name));
const executablePath = process.env.CHROMIUM || ["chromium", "chromium-browser", "google-chrome"].flatMap(onPath).find(existsSync);

const missing = "no Chromium: install it, or set CHROMIUM to its path";
if (!executablePath && process.env.CI) throw new Error(missing);

/** Why browser tests cannot run here, or false. */
export const skip = !executablePath && missing;

/** A name for the loopback address that browsers do not trust, as they do not trust an address on a LAN. */
export const LAN_HOST = "lan.test";

/** A browser that can reach nothing but the loopback address. */
export const launch = () =>
  chromium.launch({
    executablePath,
    args: ["--disable-gpu", "--disable-quic", "--no-proxy-server", `--host-resolver-rules=MAP ${LAN_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`],
  });
