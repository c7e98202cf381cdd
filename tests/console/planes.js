// The console draws a plane of which it has never heard.  This needs no daemon: each request is answered here.
import assert from "node:assert/strict";
import {execFileSync} from "node:child_process";
import {fileURLToPath} from "node:url";
import {chromium} from "playwright-core";

const plane = {name: "dummy", title: "Dummy", roles: [{name: "toy-port", rail: false}], settings: ["colour"],
    numbers: [{member: "channel", label: "Channel", pool: "channel_pool", pool_title: "Channels"}]};
const tenant = {name: "erin", state: "active", degraded: false, user: 4, group: null, vnet: null, max_gpus: null,
    description: null, assignments: 0, channel: 7, colour: "green"};
const port = {address: "0000:60:00.0", vm: null, owner: null, tenant: null, assigned_to: null, role: "toy-port",
    plane: "dummy", rail: 1, port: "d1", link: null, verdict: "ok", found: null, detail: null};
const replies = {
    "session": {user: "oneadmin", operator: true, token: "t"},
    "openapi.json": {"x-planes": [plane]},
    "health": {status: "ok", leader: true, components: [{kind: "fabric", name: "toy", status: "ok", detail: null}],
        pools: [{name: "channel_pool", size: 99, used: 1}],
        isolation: {status: "isolated", time: null, detail: null, findings: {}}},
    "fabrics": {fabrics: []},
    "findings": {findings: []},
    "hosts": {hosts: [{id: 0, name: "metal01", mode: "enforce", bare_metal: true, status: "ok", detail: null, gpus: [],
        partitions: [], ports: [port]}]},
    "tenants": {tenants: [tenant]},
    "tenants/erin": {...tenant, devices: [{host: "metal01", device: port.address, kind: port.role, port: "d1", vm: null,
        assigned: true, link: null, verdict: "ok"}]},
};

function answer(route) {
    const path = new URL(route.request().url()).pathname;

    if (path.startsWith("/api/v1/")) {
        return route.fulfill({json: replies[path.slice("/api/v1/".length)]});
    }

    const file = path === "/" ? "/console/index.html" : path;

    return route.fulfill({path: fileURLToPath(new URL(`../../server${file}`, import.meta.url))});
}

const executablePath = execFileSync("sh", ["-c", "command -v chromium"], {encoding: "utf8"}).trim();
const browser = await chromium.launch({executablePath});

try {
    const page = await browser.newPage();
    const complaints = [];
    const see = (text) => page.getByText(text, {exact: true}).first().waitFor();
    const open = (name) => page.getByRole("navigation").getByRole("link", {name}).click();

    page.setDefaultTimeout(60_000);
    page.on("pageerror", (error) => complaints.push(error.message));
    await page.route("**/*", answer);
    await page.goto("http://console.invalid/");
    await page.getByLabel("OpenNebula user").fill("oneadmin");
    await page.getByLabel("Password or token").fill("secret");
    await page.keyboard.press("Enter");
    await see("Channels");

    await open("Hosts");
    await see("Dummy");
    await see("toy-port");

    await open("Ports");
    await page.getByLabel("All ports").check();
    await page.getByRole("combobox", {name: /^Tenant/}).selectOption("erin");
    await page.getByRole("button", {name: "Assign…"}).click();
    await see("Joins Channel 7.");
    await page.keyboard.press("Escape");

    await open("Fabrics");
    await see("toy");

    await open("Tenants");
    await page.getByRole("columnheader", {name: "Channel"}).waitFor();
    await page.getByRole("link", {name: "erin"}).click();
    await see("Channel 7, colour green");
    await see("d1");
    assert.deepEqual(complaints, []);
} finally {
    await browser.close();
}
