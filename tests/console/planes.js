// The console draws a plane of which it has never heard.  This needs no daemon: each request is answered here.
import assert from "node:assert/strict";
import {execFileSync} from "node:child_process";
import {fileURLToPath} from "node:url";
import {chromium} from "playwright-core";

const plane = {name: "dummy", title: "Dummy", roles: [{name: "toy-port", rail: false}], settings: ["colour"],
    numbers: [{member: "channel", label: "Channel", pool: "channel_pool", pool_title: "Channels"}]};
const tenant = {name: "erin", state: "active", degraded: false, user: 4, group: null, vnet: null, max_gpus: null,
    description: null, assignments: 0, channel: 7, cell: 1001, colour: "green"};
const port = {address: "0000:60:00.0", vm: null, owner: null, tenant: null, assigned_to: null, role: "toy-port",
    plane: "dummy", rail: 1, port: "d1", link: null, verdict: "ok", found: null, detail: null};
const racks = {name: "links", title: "Links", roles: [{name: "linked", rail: false, gpu: true}], settings: [],
    numbers: [{member: "cell", label: "Cell", pool: "cell_pool", pool_title: "Cells"}]};
const kind = {title: "Cages", noun: "cage", backends: ["cager"], options: ["addresses", "key"]};
const cage = {name: "cage1", backend: "cager", url: "sw1:1,sw2:1", clusters: null, status: "fault", detail: "it is open", ports: 1};
const gpu = {...port, address: "0008:01:00.0", role: "linked", plane: "links", port: "GPU 0x01", fabric: "cage1", tenant: "erin"};
const replies = {
    "session": {user: "oneadmin", operator: true, token: "t"},
    "openapi.json": {"x-planes": [plane, racks], "x-fabric-kinds": [kind]},
    "health": {status: "ok", leader: true, components: [{kind: "fabric", name: "toy", status: "ok", detail: null}],
        pools: [{name: "channel_pool", size: 99, used: 1}],
        isolation: {status: "isolated", time: null, detail: null, findings: {}}},
    "fabrics": {fabrics: [cage]},
    "fabrics/cage1": {fabric: cage, partitions: [{partition: 1001, tenant: "erin", multicast_groups: 56}],
        devices: [{port: gpu.port, host: "tray01", link: "up", health: "some links down"}]},
    "findings": {findings: []},
    "hosts": {hosts: [{id: 0, name: "metal01", mode: "enforce", bare_metal: true, status: "ok", detail: null, gpus: [],
        partitions: [], ports: [port]}, {id: 1, name: "tray01", mode: "enforce", bare_metal: false, status: "ok", detail: null,
        gpus: [{...gpu, module: 2}], partitions: [], ports: [gpu]}]},
    "tenants": {tenants: [tenant]},
    "tenants/erin": {...tenant, devices: [{host: "metal01", device: port.address, kind: port.role, port: "d1", vm: null,
        assigned: true, link: null, verdict: "ok"},
    {host: "tray01", device: gpu.address, kind: "gpu", port: gpu.port, vm: 5, assigned: false, link: "up", verdict: "ok"}]},
};

function answer(route) {
    const path = new URL(route.request().url()).pathname;
    const registers = path === "/api/v1/fabrics" && route.request().method() === "POST";

    if (path.startsWith("/api/v1/")) {
        return route.fulfill({json: registers ? cage : replies[path.slice("/api/v1/".length)]});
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
    await see("GPU 2");
    assert.equal(await page.getByText("no active partition").count(), 0);
    await page.getByRole("link", {name: "cage1"}).click();
    await see("Multicast groups");
    await see("some links down");

    await open("Ports");
    await page.getByLabel("All ports").check();
    await page.getByRole("combobox", {name: /^Tenant/}).selectOption("erin");
    await page.getByRole("button", {name: "Assign…"}).click();
    await see("Joins Channel 7.");
    await page.keyboard.press("Escape");

    await open("Fabrics");
    await see("toy");
    await page.getByRole("row", {name: "cage1 fault"}).waitFor();
    await page.getByRole("button", {name: "Register a cage"}).click();
    await page.getByLabel("Name").fill("cage2");
    await page.getByLabel("addresses").fill("sw3");
    await page.getByLabel("private key").fill("pem");

    const sent = page.waitForRequest((request) => request.method() === "POST");

    await page.getByRole("button", {name: "Validate and register"}).click();
    assert.deepEqual((await sent).postDataJSON(), {name: "cage2", addresses: "sw3", key: "pem", backend: "cager"});
    await page.getByRole("dialog").waitFor({state: "detached"});

    await open("Tenants");
    await page.getByRole("columnheader", {name: "Channel"}).waitFor();
    await page.getByRole("link", {name: "erin"}).click();
    await see("Channel 7, colour green");
    await see("d1");
    await page.locator("section", {hasText: "Cell 1001"}).getByText(gpu.port).waitFor();
    assert.deepEqual(complaints, []);
} finally {
    await browser.close();
}
