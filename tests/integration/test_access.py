"""Who may do what through onefabricd, and the limits of what it takes."""
import base64
import re
import os
import socket
import ssl
import time
from contextlib import ExitStack

import pytest

from client import V1
from lab import faults
from lab.daemon import RELAY_OFFSET
from lab.node import sh, wait_for
from lab.opennebula import PASSWORD
from scene import A0, A2

PUBLIC = {"GET /", "GET /console/{file}", f"GET {V1}/openapi.json", f"GET {V1}/health/live", f"GET {V1}/health/ready",
          f"POST {V1}/session", "POST /api/user/login"}
SIGNED_IN = {f"GET {V1}/session", f"DELETE {V1}/session", "POST /api/user/refresh", "POST /api/user/logout",
             "GET /fabrics", f"GET {V1}/tenants", "GET /fabrics/{fabric}/tenants"}
OWNER = {f"GET {V1}/tenants/{{name}}", f"GET {V1}/tenants/{{name}}/report", "GET /fabrics/{fabric}/tenants/{name}",
         f"GET {V1}/vms/{{vm}}/why", f"GET {V1}/tenants/{{name}}/links"}
VALUES = {"name": "alice", "fabric": "ethernet", "file": "main.js", "partition": "1", "day": "2026-01-01", "id": "1"}
CREDENTIALS = {"username": "alice", "password": PASSWORD}


def basic(user, secret):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{secret}".encode()).decode()}


def test_every_route_as_nobody_as_the_tenant_and_as_another(lab, serve):
    own = lab.boot("alice", rails=[A0])
    lab.boot("bob", rails=[A2])
    api = serve()
    api.wait_for_verify()
    before = lab.applies(), lab.audit(lab.frontend), api.get("/operations")
    routes = [(method.upper(), template) for template, item in api.document["paths"].items()
              for method in item if method != "servers"]
    assert {" ".join(route) for route in routes} > PUBLIC | SIGNED_IN | OWNER
    for method, template in routes:
        route, path = f"{method} {template}", template.format(**VALUES, vm=own)
        wanted = ([200] * 4 if route in PUBLIC else [401, 401, 200, 200] if route in SIGNED_IN
                  else [401, 401, 200, 404] if route in OWNER else [401, 401, 403, 403])
        for prefix in ["", "/api/fm"][:1 + ("servers" in api.document["paths"][template])]:
            users = [{}, {"Authorization": "Bearer " + "0" * 64}, api.sign_in("alice"), api.sign_in("bob")]
            body = CREDENTIALS if route in PUBLIC and method == "POST" else None
            replies = [api.ask(method, prefix + path, body, who) for who in users]
            assert [reply.status for reply in replies] == wanted, route
            if route in SIGNED_IN | OWNER:
                assert not re.search("bob|10200", replies[2].text) and "10100" not in replies[3].text, route
        if route != "GET /":
            for headers in {"Origin": "https://elsewhere.example"}, {"Origin": "null"}, {"Sec_Fetch_Site": "same-site"}:
                assert api.ask(method, path, **headers).status == 403, route
    assert (lab.applies(), lab.audit(lab.frontend), api.get("/operations")) == before
    assert [tenant["name"] for tenant in api.get("/tenants", who=api.sign_in("alice"))["tenants"]] == ["alice"]
    assert api.ask("GET", "/api/fm" + V1 + "/hosts").status == 404


@pytest.mark.live
@pytest.mark.in_process("server/access.c")
def test_a_session_lasts_only_as_long_as_what_it_rests_on(bare, serve):
    one, api = bare.one, serve()
    uid = bare.cloud.add_user("dana")
    bare.undo.callback(one.call, "group.delete", one.find("group", "dana"))
    bare.undo.callback(one.call, "user.delete", uid)

    def soon(who, status):
        wait_for(lambda: api.ask("GET", V1 + "/operations", who=who).status == status, f"status {status}")

    soon(api.sign_in("dana"), 403)
    one.call("user.addgroup", uid, 0)
    by_password = api.sign_in("dana")
    soon(by_password, 200)
    dana = one.as_user("dana")
    whole, narrow = (dana.call("user.login", "dana", "", 3600, group) for group in (-1, one.find("group", "dana")))
    by_token = api.sign_in("dana", whole)
    soon(by_token, 200)
    soon(basic("dana", whole), 200)
    assert api.ask("GET", V1 + "/operations", who=api.sign_in("dana", narrow)).status == 403
    soon(api.sign_in("dana", dana.call("user.login", "dana", "", 3, -1)), 401)

    assert api.post("/maintenance/start", {"leaf": "192.0.2.21"}, who=by_token)["actor"] == "dana@frontend"
    api.post("/maintenance/end", {"leaf": "192.0.2.21"})
    assert [record["actor"] for record in bare.audit(bare.frontend) if record["action"] == "maintenance"][-2:] == [
        "dana@frontend", "oneadmin@frontend"]

    dana.call("user.login", "dana", whole, 0, -1)
    soon(by_token, 401)
    soon(basic("dana", whole), 401)
    one.call("user.passwd", uid, "another")
    soon(by_password, 401)
    last = api.sign_in("dana", "another")
    one.call("user.delgroup", uid, 0)
    soon(last, 403)
    one.call("user.enable", uid, False)
    soon(last, 401)
    api.good("DELETE", "/session")
    assert api.ask("GET", V1 + "/session").status == 401


@pytest.mark.in_process("server/access.c")
def test_refreshing_a_token_does_not_prolong_its_session(bare, serve):
    api = serve("session_timeout = 3\nsync_interval = 3600")
    who = api.sign_in("alice")

    def is_refused():
        reply = api.ask("POST", "/api/user/refresh", who=who)
        if reply.status == 200:
            who["Authorization"] = reply.json["data"]["token"]
        return reply.status == 401

    wait_for(is_refused, "the session to end")


@pytest.mark.in_process("server/access.c")
def test_a_session_that_has_ended_stays_ended(bare, serve):
    api, uid = serve(), bare.one.find("user", "bob")
    who = api.sign_in("bob")
    bare.undo.callback(bare.one.call, "user.enable", uid, True)
    bare.one.call("user.enable", uid, False)
    wait_for(lambda: api.ask("GET", V1 + "/session", who=who).status == 401, "the session to end")
    bare.one.call("user.enable", uid, True)
    assert api.get("/session", who=api.sign_in("bob"))
    assert api.ask("GET", V1 + "/session", who=who).status == 401


@pytest.mark.in_process("server/access.c")
def test_a_session_that_cannot_be_checked_does_nothing(bare, serve):
    api = serve()
    before = api.get("/operations")
    bare.undo.callback(faults.clear)
    faults.turn_on("frontend", "error", "one.userpool.info")
    wait_for(lambda: api.ask("GET", V1 + "/session").status == 503, "the users to be missed")
    assert "cannot tell whether this session" in api.ask("POST", V1 + "/sync").json["error"]
    faults.clear()
    wait_for(lambda: api.ask("GET", V1 + "/session").status == 200, "the users to be read")
    assert api.get("/operations") == before


@pytest.mark.in_process("server/access.c")
def test_guessing_is_slowed_and_an_outage_is_not_taken_for_it(bare, serve):
    api = serve("public_metrics = on\nsync_interval = 3600")
    bare.undo.callback(faults.clear)
    assert api.ask("GET", "/metrics", who={}).status == 200
    api.get("/session")

    def sign_in(name, password):
        return api.ask("POST", V1 + "/session", {"username": name, "password": password}, {}).status

    faults.turn_on("frontend", "dead")
    assert [sign_in("alice", PASSWORD) for _ in range(6)] == [503] * 6
    wait_for(lambda: api.ask("GET", V1 + "/health/ready", who={}).status == 503, "not to be ready")
    assert api.get("/health/live", who={}) == {"status": "ok"}
    api.wait_for_health(lambda health: health["components"][0]["status"] == "fault", "oned to be missed")
    faults.clear()
    start = time.monotonic()
    assert [sign_in("alice", f"guess {number}") for number in range(6)] == [401] * 6
    assert sign_in("alice", PASSWORD) == 200 and time.monotonic() - start >= 3
    assert "guess" not in api.log
    brief = serve("session_timeout = 3\nsync_interval = 3600", 1)
    wait_for(lambda: brief.ask("GET", V1 + "/session").status == 401, "the session to end")


def test_bad_requests_are_refused_with_their_cause(bare, serve):
    api = serve()
    before = api.get("/operations")
    for method, path, body, headers, status, phrase in [
            ("POST", "/sync", b"{", {}, 400, "not JSON"),
            ("POST", "/sync", b'{"yes": false, "yes": true}', {}, 400, "repeats a member"),
            ("POST", "/sync", b'{"host": ["\xff"]}', {}, 400, "UTF-8"),
            ("POST", "/sync", [], {}, 400, "must be of type object"),
            ("POST", "/sync", {"yes": "false"}, {}, 400, "yes must be of type boolean"),
            ("POST", "/sync", {"hosts": ["gpu01"]}, {}, 400, "unknown member 'hosts'"),
            ("POST", "/sync", {"host": []}, {}, 400, "at least 1"),
            ("POST", "/sync", b"[" * 9 + b"]" * 9, {}, 400, "limit of 8 levels"),
            ("POST", "/sync", b"[" * 500000, {}, 400, "limit of 8 levels"),
            ("POST", "/sync", b"", {"Content_Length": str((1 << 20) + 1)}, 413, "limit of 1 MiB"),
            ("POST", "/sync", b"", {"Transfer_Encoding": "chunked"}, 411, "Content-Length"),
            ("POST", "/sync", b"{}", {"Content_Type": "text/plain"}, 415, "application/json"),
            ("POST", "/sync", None, {"Idempotency_Key": "k" * 256}, 400, "Idempotency-Key"),
            ("POST", "/tenants", {}, {}, 400, "lacks 'name'"),
            ("POST", "/tenants", {"name": "--help"}, {}, 400, "name must be up to 63"),
            ("POST", "/tenants", {"name": "<b>x</b>"}, {}, 400, "name must be up to 63"),
            ("POST", "/tenants", {"name": "alice\n"}, {}, 400, "name must be up to 63"),
            ("POST", "/tenants/alice/suspend", {"dry_run": True}, {}, 400, "takes no body"),
            ("GET", "/tenants/alice%00x", None, {}, 404, "does not support"),
            ("GET", "/verify?vm=x", None, {}, 400, "vm must be of type integer"),
            ("GET", "/verify?vm=1&vm=2", None, {}, 400, "twice"),
            ("GET", "/verify?tenant=%zz", None, {}, 400, "malformed"),
            ("GET", "/doctor?bundle=/tmp/x", None, {}, 400, "unknown parameter 'bundle'"),
            ("GET", "/reports/..%2F..%2Fetc", None, {}, 400, "a day like"),
            ("PUT", "/tenants", None, {}, 405, "does not take PUT"),
            ("POST", "/exec", None, {}, 404, "does not support"),
            ("GET", "/session", None, {"Host": "elsewhere.example"}, 421, "localhost")]:
        reply = api.ask(method, V1 + path, body, **headers)
        assert reply.status == status and phrase in reply.json["error"], (path, reply.text)
    assert api.ask("GET", "/console/..%2Fopenapi.json").status == 400
    assert api.get("/operations") == before
    as_saved = b'\xef\xbb\xbf{"username": "bob",\r\n"password": "%s"}' % PASSWORD.encode()
    assert api.post("/session", as_saved)["user"] == "bob"
    assert "default-src 'none'" in api.ask("GET", "/").headers["Content-Security-Policy"]

    with ExitStack() as stack:
        connections = [stack.enter_context(socket.create_connection(("127.0.0.1", api.port + RELAY_OFFSET)))
                       for _ in range(140)]
        wait_for(lambda: len(os.listdir(f"/proc/{api.process.pid}/task")) > 128, "a thread for each connection")
        for connection in connections:
            connection.sendall(b"GET /api/v1/health/live HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert all(is_answered(connection) for connection in connections)
    wait_for(lambda: len(api.node.run("ls", f"/proc/{api.process.pid}/task").stdout.split()) < 10, "threads to end")
    assert api.get("/health/live")


def is_answered(connection):
    try:
        return connection.recv(12) == b"HTTP/1.1 200"
    except ConnectionError:
        return False


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_another_address_needs_tls_of_at_least_1_2(bare, serve):
    node = bare.frontend
    plain = serve()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((node.address, plain.port))
    taken = node.run(*plain.command(""), user="oneadmin", check=False)
    assert taken.returncode == 1 and "Address already in use" in taken.stderr
    bare_address = node.run(*plain.command("listen_address = 0.0.0.0"), user="oneadmin", check=False)
    assert bare_address.returncode == 2 and "needs TLS" in bare_address.stderr

    key, certificate = node.path("/tmp/api.key"), node.path("/tmp/api.crt")
    sh("openssl", "req", "-config", "/dev/null", "-x509", "-nodes", "-subj", "/CN=frontend", "-newkey", "rsa:2048",
       "-addext", f"subjectAltName=IP:{node.address}", "-keyout", key, "-out", certificate)
    node.run("chown", "oneadmin", "/tmp/api.key")
    api = serve("listen_address = 0.0.0.0\ntls_certificate = /tmp/api.crt\ntls_key = /tmp/api.key", 1)

    def speak(version):
        context = ssl.create_default_context(cafile=certificate)
        context.set_ciphers("ALL:@SECLEVEL=0")
        context.minimum_version = context.maximum_version = version
        connection = socket.create_connection((node.address, api.port))
        with context.wrap_socket(connection, server_hostname=node.address) as tls:
            tls.sendall(b"GET /api/v1/health/live HTTP/1.1\r\nHost: frontend\r\n\r\n")
            return is_answered(tls)

    assert speak(ssl.TLSVersion.TLSv1_2) and speak(ssl.TLSVersion.TLSv1_3)
    with pytest.raises((ssl.SSLEOFError, ssl.SSLZeroReturnError, ConnectionError)):
        speak(ssl.TLSVersion.TLSv1_1)
