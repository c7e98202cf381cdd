// The API's objects, as openapi.json describes them.

/**
 * @typedef {object} Device
 * @property {string} address
 * @property {?number} vm
 * @property {?string} owner
 * @property {?string} tenant
 * @property {?string} assigned_to
 *
 * @typedef {Device & {module: ?number}} Gpu
 * @typedef {Device & {role: string, plane: string, rail: number, port: ?string, link: ?string, verdict: ?string, found: ?string,
 *     detail: ?string, fabric?: ?string, rail_plane?: number}} Port
 *
 * @typedef {object} Host
 * @property {number} id
 * @property {string} name
 * @property {?string} mode
 * @property {boolean} bare_metal
 * @property {string} status
 * @property {?string} detail
 * @property {Gpu[]} gpus
 * @property {Port[]} ports
 * @property {{id: number, by_hand: boolean, gpus: string[]}[]} partitions
 *
 * @typedef {object} Plane
 * @property {string} name
 * @property {string} title
 * @property {{name: string, rail: boolean, gpu?: boolean}[]} roles
 * @property {{member: string, label: string, pool: string, pool_title: string}[]} numbers Each is a member of a tenant.
 * @property {string[]} settings The tenant's other members for this plane.
 *
 * @typedef {object} Tenant Each plane adds members.
 * @property {string} name
 * @property {?string} description
 * @property {string} state
 * @property {boolean} degraded
 * @property {?number} user
 * @property {?number} group
 * @property {?number} vnet
 * @property {?number} max_gpus
 * @property {number} assignments
 *
 * @typedef {{host: string, device: string, kind: string, port: ?string, vm: ?number, assigned: boolean,
 *     link: ?string, verdict: ?string}} TenantDevice
 * @typedef {{tenant: ?string, vm: ?number, host: ?string, device: ?string, wanted: ?string, found: ?string,
 *     verdict: string, change: ?string, detail: ?string}} Finding
 * @typedef {{tenants: (?string)[], plane: ?string, path: string}} Path
 * @typedef {{leaks: Path[], doubts: Path[]}} Proof
 * @typedef {{kind: string, name: string, status: string, detail: ?string}} Component
 * @typedef {{status: string, leader: boolean, components: Component[],
 *     isolation: {not_covered?: string[], status: string, time: ?string, detail: ?string, findings: Record<string, number>},
 *     pools: {name: string, range: string, size: number, used: number}[]}} Health
 * @typedef {{name: string, backend: string, url: ?string, clusters: ?string, status: string, detail: ?string,
 *     ports: ?number}} Fabric
 * @typedef {{title: string, noun: string, backends: string[], options: string[]}} FabricKind
 * @typedef {{id: string, type: string, status: string, actor: string, command: string[], created: string,
 *     error: ?string}} Operation
 * @typedef {{time: string, actor: string, action: string, tenant: ?string, vm: ?number, host: ?string,
 *     device: ?string, before: ?string, after: ?string, result: string, detail: ?string}} LogRecord
 * @typedef {{user: string, operator: boolean, token: string}} Session
 */

/**
 * A page is drawn again whenever what it loads has changed.
 * @template Data
 * @typedef {object} Page
 * @property {string} title
 * @property {boolean} [asksDevices] Then it loads again only on request.
 * @property {(argument: string) => Promise<Data>} load
 * @property {(data: Data) => (Node | string)[]} draw
 */

export {};
