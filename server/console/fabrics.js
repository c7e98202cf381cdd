// The registered fabrics of each kind, registering one, the leaves, and the fabrics of any other plane.
import {call, get, refresh} from "./api.js";
import {chip, loadTenants} from "./devices.js";
import {ask} from "./dialog.js";
import {badge, button, card, count, el, field, heading, mono, table, toneOf} from "./dom.js";
import {fabricKinds, loadPlanes} from "./planes.js";

/** @import {Component, Fabric, FabricKind, Page} from "./types.js" */
/** @typedef {Record<string, ?string | number>} Row */

/**
 * The options that a form offers, if the kind takes them.
 * @type {Record<string, [string, "input" | "textarea", Record<string, string | number | boolean>]>}
 */
const FIELDS = {
    url: ["UFM's URL", "input", {type: "url", required: true, placeholder: "https://ufm.example.com"}],
    user: ["User", "input", {value: "admin", required: true, autocomplete: "off"}],
    password: ["Password", "input", {type: "password", required: true, autocomplete: "new-password"}],
    addresses: ["The addresses of its switch trays", "input", {required: true, placeholder: "sw01, sw02"}],
    server_name: ["The server's name in TLS, if that is not its address", "input", {}],
    ca: ["Its certificate or CA in PEM, if this front-end does not trust it", "textarea", {rows: 3, class: "mono"}],
    certificate: ["Our client certificate in PEM", "textarea", {rows: 3, class: "mono", required: true}],
    key: ["Our private key in PEM", "textarea", {rows: 3, class: "mono", required: true, autocomplete: "off", spellcheck: "false"}],
    pinned_key: ["Or the hash of its public key", "input", {placeholder: "sha256//", class: "mono"}],
    clusters: ["The clusters that it serves, if not all", "input", {}],
    ports: ["The PCI addresses of its ports, if hosts are on another fabric too", "input", {}],
};

/** @param {FabricKind} kind */
function register({noun, backends, options}) {
    ask(`Register a ${noun}`, [
        field("Name", el("input", {name: "name", required: true})),
        ...Object.entries(FIELDS).filter(([name]) => options.includes(name))
            .map(([name, [label, tag, attributes]]) => field(label, el(tag, {name, ...attributes}))),
        el("p", {class: "quiet"}, "Nothing is stored unless it accepts the credentials. Afterwards, run 'sudo onefabric setup'."),
    ], "Validate and register", async (values) => {
        const fabric = await call("POST", "fabrics", {...values, backend: backends[0]});

        return `${fabric.name} has ${count(fabric.ports, "port")}. Next, ${fabric.next}.`;
    });
}

/**
 * @param {FabricKind} kind
 * @param {Fabric[]} fabrics
 */
function drawKind({title, backends, options}, fabrics) {
    return card(title, table(fabrics.filter(({backend}) => backends.includes(backend)), {
        Name: (row) => el("a", {href: `#fabric/${encodeURIComponent(row.name)}`}, row.name), State: (row) => badge(row.status),
        Manager: (row) => row.url ? el("span", {class: "mono"}, row.url.replaceAll(",", ", ")) : row.backend,
        ...options.includes("clusters") && {Clusters: (/** @type {Fabric} */ row) => row.clusters || "all"},
        Ports: (row) => row.ports, Detail: (row) => row.detail,
    }, "None is registered."));
}

/** @type {Page<{fabrics: Fabric[], leaves: Component[], others: Component[]}>} */
export const fabricsPage = {
    title: "Fabrics",

    async load() {
        /** @type {[{fabrics: Fabric[]}, {components: Component[]}, void]} */
        const [{fabrics}, {components}] = await Promise.all([get("fabrics"), get("health"), loadPlanes()]);
        const others = components.filter(({kind, name}) => kind === "fabric" && !fabrics.some((fabric) => fabric.name === name));

        return {fabrics, others, leaves: components.filter((component) => component.kind === "leaf")};
    },

    draw: ({fabrics, leaves, others}) => [
        heading("Fabrics", fabricKinds().map((kind, index) => button(`Register a ${kind.noun}`, () => register(kind), {primary: !index}))),
        ...fabricKinds().map((kind) => drawKind(kind, fabrics)),
        card("Ethernet leaves", table(leaves, {Leaf: (row) => mono(row.name), State: (row) => badge(row.status),
            Detail: (row) => row.detail}, "No leaf is wired, or this front-end is not the leader.")),
        others.length ? card("Other fabrics", table(others, {Name: (row) => row.name, State: (row) => badge(row.status),
            Detail: (row) => row.detail})) : "",
    ],
};

/**
 * The plane chooses the columns.
 * @param {Row[]} rows
 * @param {string} none
 */
function drawRows(rows, none) {
    /** @type {Record<string, (text: string) => import("./dom.js").Child>} */
    const looks = {tenant: chip, link: badge, port: mono, address: mono};

    return table(rows, Object.fromEntries(Object.keys(rows[0] ?? {}).map((key) => [
        key === "gpus" ? "GPUs" : key[0].toUpperCase() + key.slice(1).replaceAll("_", " "),
        (/** @type {Row} */ row) => looks[key] && row[key] ? looks[key](String(row[key])) : row[key]])), none);
}

/** @type {Page<{fabric: Fabric, partitions: ?Row[], devices: Row[]}>} */
export const fabricPage = {
    title: "Fabric",
    asksDevices: true,
    load: async (name) => (await Promise.all([get(`fabrics/${encodeURIComponent(name)}`), loadTenants()]))[0],

    draw: ({fabric, partitions, devices}) => [
        heading(`Fabric ${fabric.name}`, badge(fabric.status), button("Ask again", refresh)),
        fabric.detail ? el("p", {class: `banner ${fabric.status === "ok" ? "warn" : toneOf(fabric.status)}`}, fabric.detail) : "",
        partitions ? card("Partitions", drawRows(partitions, "It has no partition.")) : "",
        card("Devices", drawRows(devices, "No device is known.")),
    ],
};
