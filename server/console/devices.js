// How tenants and their devices look.  Colour never stands alone: each has its name too.
import {get} from "./api.js";
import {el} from "./dom.js";
import {joinsGpus, loadPlanes, planeOfRole} from "./planes.js";

/** @import {Device, Host, Port, Tenant} from "./types.js" */

// No red, which means a fault.
const HUES = [215, 150, 35, 280, 185, 80, 320, 245, 55, 120];
const FAULTS = ["leak", "refused", "missing", "down", "drift", "unknown"];

/** @type {string[]} */
let names = [];

/** @returns {Promise<Tenant[]>} */
export async function loadTenants() {
    /** @type {[{tenants: Tenant[]}, void]} */
    const [{tenants}] = await Promise.all([get("tenants"), loadPlanes()]);

    names = tenants.map((tenant) => tenant.name);
    return tenants;
}

/** @param {Port} port */
export function isGpu(port) {
    return joinsGpus(planeOfRole(port.role));
}

/**
 * A wired GPU goes by its module's number, which is not the order of the addresses.
 * @param {Host} host
 */
function numberGpus(host) {
    const gpus = host.ports.filter(isGpu)
        .map((port) => ({...port, rail: host.gpus.find(({address}) => address === port.address)?.module ?? port.rail}));

    return {...host, ports: [...gpus.toSorted((a, b) => a.rail - b.rail), ...host.ports.filter((port) => !isGpu(port))]};
}

/** @returns {Promise<{hosts: Host[], tenants: Tenant[]}>} */
export async function loadCloud() {
    const [{hosts}, tenants] = await Promise.all([get("hosts"), loadTenants()]);

    return {hosts: hosts.map(numberGpus), tenants};
}

/**
 * @template {HTMLElement} Element
 * @param {Element} node
 * @param {?string | undefined} tenant
 */
export function colour(node, tenant) {
    if (tenant) {
        node.classList.add("owned");
        node.style.setProperty("--hue", String(HUES.at(names.indexOf(tenant) % HUES.length)));
    }
    return node;
}

/** @param {?string} name */
export function chip(name) {
    return name && colour(el("a", {class: "chip", href: `#tenant/${encodeURIComponent(name)}`}, name), name);
}

/** @param {Device & Partial<Port>} device */
export function holderOf(device) {
    if (device.verdict === "foreign") {
        return "foreign";
    }
    return device.tenant ?? device.owner ?? (device.vm === null ? "free" : `VM ${device.vm}`);
}

/**
 * @param {"div" | "label"} tag
 * @param {Device & Partial<Port>} device
 * @param {...import("./dom.js").Child} children
 */
export function tile(tag, device, ...children) {
    const faulty = FAULTS.includes(device.verdict ?? "");
    const title = [device.address, device.port, holderOf(device), device.vm !== null && `VM ${device.vm}`,
        device.assigned_to && `assigned to ${device.assigned_to}`, device.link && `link ${device.link}`,
        device.found, device.detail].filter(Boolean).join("\n");
    const node = el(tag, {class: "tile", title}, children, el("span", {}, faulty ? `⚠ ${device.verdict}` : holderOf(device)));

    node.classList.toggle("faulty", faulty);
    node.classList.toggle("foreign", device.verdict === "foreign");
    return colour(node, device.tenant);
}

/**
 * @param {Host} host
 * @param {string} text
 */
export function hostMatches(host, text) {
    const words = [host.name, ...[...host.gpus, ...host.ports].map(holderOf)];

    return words.some((word) => word.toLowerCase().includes(text.trim().toLowerCase()));
}

/**
 * @param {{filter: string}} state
 */
export function hostFilter(state) {
    return el("input", {type: "search", id: "filter", value: state.filter, placeholder: "Host or tenant",
        "aria-label": "Filter by host or tenant", oninput: (event) => {
            state.filter = event.target.value;
            dispatchEvent(new Event("redraw"));
        }});
}
