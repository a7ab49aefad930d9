import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import puppeteer from "puppeteer-core";

const onPath = (name) => (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name));

/** A browser's path, and why its tests cannot run here, or false. */
function locate(variable, names) {
  const executablePath = process.env[variable] || names.flatMap(onPath).find(existsSync);
  const missing = `no ${names[0]}: install it, or set ${variable} to its path`;
  if (!executablePath && process.env.CI) throw new Error(missing);
  return [executablePath, !executablePath && missing];
}

const [chromiumPath, noChromium] = locate("CHROMIUM", ["chromium", "chromium-browser", "google-chrome"]);
const [firefoxPath, noFirefox] = locate("FIREFOX", ["firefox", "firefox-esr"]);
export { noChromium as skip, noFirefox };

/** A name for the loopback address that browsers do not trust, as they do not trust an address on a LAN. */
export const LAN_HOST = "lan.test";

/** A browser that can reach nothing but the loopback address. */
export const launch = () =>
  chromium.launch({
    executablePath: chromiumPath,
    args: ["--disable-gpu", "--disable-quic", "--no-proxy-server", `--host-resolver-rules=MAP ${LAN_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`],
  });

/** Likewise. Playwright drives only its own patched Firefox, and Puppeteer the one that people have. */
export const launchFirefox = () =>
  puppeteer.launch({ browser: "firefox", executablePath: firefoxPath, extraPrefsFirefox: { "network.dns.disabled": true, "network.proxy.type": 0 } });
