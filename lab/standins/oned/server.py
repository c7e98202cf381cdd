"""The HTTP and XML-RPC side of the stand-in.

Faults, for every caller but the lab itself: dead, hung, flood, cut-replies, error (a method's name), and lag (the
last document's id that the second server of the zone has been told of).
Those of hooks: late-state, and skip- or repeat- before pre, post, clean or state.
"""
import inspect
import re
import sys
import threading
import time
import xmlrpc.client
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from xml.parsers.expat import ExpatError
from xml.sax.saxutils import escape

from lab import faults
from lab.standins.oned import database
from lab.standins.oned.api import ASKED, LOOPBACK_SERVERS, Api
from lab.standins.oned.monitoring import Monitoring
from lab.standins.oned.objects import AUTHENTICATION, INTERNAL, Refusal, User
from lab.standins.oned.scheduler import Scheduler
from lab.standins.oned.template import element, reloaded

LOCK = threading.RLock()
API = Api()
SCHEDULER = Scheduler(API, LOCK)
MONITORING = Monitoring(API, SCHEDULER)
# xmlrpc-c carries no such character, in either direction.  oned takes one as '&#x1F600;' in an XML template.
BEYOND_BMP = re.compile("[\U00010000-\U0010ffff]")
NOT_A_CALL = "Call XML not a proper XML-RPC call."
NOT_IN_BMP = "UTF-8 string contains a character not in the Basic Multilingual Plane (first byte 0xfffffff0)"


def value_xml(value: Any) -> str:
    if isinstance(value, bool):
        return f"<value><boolean>{int(value)}</boolean></value>"
    if isinstance(value, int):
        return f"<value><i4>{value}</i4></value>"
    if BEYOND_BMP.search(value):
        raise xmlrpc.client.Fault(-500, f"Unexpected error executing code for particular method.  {NOT_IN_BMP}")
    return f"<value><string>{escape(value)}</string></value>"


def reply_xml(*values: str) -> str:
    return "\r\n".join(['<?xml version="1.0" encoding="UTF-8"?>', "<methodResponse>", "<params>",
                        "<param><value><array><data>", *values, "</data></array></value></param>",
                        "</params>", "</methodResponse>", ""])


def system_sqlquery(user: User, sql: str) -> str:
    return database.query(API, user, sql)


def vmgrouppool_info(user: User, who: int, start: int, end: int) -> str:
    return element("VM_GROUP_POOL", "")


def without_news(documents: str) -> str:
    last = faults.get("frontend", "lag")
    if not last or ASKED.address != LOOPBACK_SERVERS[1]:
        return documents
    arrived = int(last)
    return re.sub(r"(?s)<DOCUMENT><ID>(\d+)<.*?</DOCUMENT>",
                  lambda document: str(document[0]) if int(document[1]) <= arrived else "", documents)


def call(name: str, arguments: Any) -> Any:
    if any(isinstance(value, str) and BEYOND_BMP.search(value) for value in arguments):
        raise xmlrpc.client.Fault(-503, f"{NOT_A_CALL}  {NOT_IN_BMP}")
    own: dict[str, Any] = {"one.system.sqlquery": system_sqlquery, "one.vmgrouppool.info": vmgrouppool_info}
    method = own.get(name) or getattr(API, name.removeprefix("one.").replace(".", "_"), None)
    if not method or name.count(".") != 2:
        raise xmlrpc.client.Fault(-506, f"Method '{name}' not defined")
    try:
        signature = inspect.signature(method)
        for key, value in list(signature.bind(*arguments).arguments.items())[1:]:
            if signature.parameters[key].annotation in {int, str, bool} - {type(value)}:
                raise TypeError()
    except TypeError:
        raise xmlrpc.client.Fault(-501, "Parameter is missing or of the wrong type") from None
    login, _, secret = arguments[0].partition(":")
    user = next((user for user in API.users.values() if user.name == login and user.accepts(secret)), None)
    if not user:
        raise Refusal(AUTHENTICATION, "User couldn't be authenticated, aborting call.")
    with LOCK:
        result = method(user, *arguments[1:])
    if name.endswith(".info") and not name.endswith("pool.info"):
        return reloaded(result)
    return without_news(result) if name == "one.documentpool.info" else result


def reply_to(name: str, arguments: Any, faulty: bool) -> str:
    try:
        if faulty and faults.get("frontend", "error") == name:
            raise Refusal(INTERNAL, "Internal error")
        return reply_xml(value_xml(True), value_xml(call(name, arguments)), value_xml(0))
    except (Refusal, ValueError) as error:
        return reply_xml(value_xml(False), value_xml(f"[{name}] {error}"),
                         value_xml(getattr(error, "code", INTERNAL)), value_xml(-1),
                         "<value><i8>-1</i8></value>")


def answer(request: bytes, faulty: bool = False) -> str:
    try:
        arguments, name = xmlrpc.client.loads(request.decode())
    except ExpatError as error:
        return xmlrpc.client.dumps(xmlrpc.client.Fault(-503, f"{NOT_A_CALL}  {error}"), methodresponse=True)
    assert name
    if name.startswith("lab."):
        return xmlrpc.client.dumps((getattr(MONITORING, name[4:])(*arguments),), methodresponse=True)
    try:
        return reply_to(name, arguments, faulty)
    except xmlrpc.client.Fault as fault:
        return xmlrpc.client.dumps(fault, methodresponse=True)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        faulty = not self.headers.get("User-Agent", "").startswith("Python")
        if self.path != "/RPC2" or "Content-Length" not in self.headers:
            self.send_error(404 if self.path != "/RPC2" else 411)
            return
        request = self.rfile.read(int(self.headers["Content-Length"]))
        ASKED.address = self.connection.getsockname()[0]
        MONITORING.answered += faulty
        while faulty and faults.get("frontend", "hung"):
            time.sleep(0.1)
        if faulty and faults.get("frontend", "flood"):
            return faults.flood("frontend", self.wfile)
        if faulty and faults.get("frontend", "dead"):
            return
        with faults.counted_call(faulty) as refused:
            if refused:
                return
            body = answer(request, faulty).encode()
        if faulty and faults.get("frontend", "cut-replies") and len(body) > 1000:
            body = body[:len(body) // 2]
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-type: text/xml; charset=utf-8\r\n"
                         b"Content-length: %d\r\nConnection: close\r\n\r\n%s" % (len(body), body))

    def log_message(self, format: str, *args: Any) -> None:
        pass


def main() -> None:
    API.read_config()
    ThreadingHTTPServer.request_queue_size = 128
    server = ThreadingHTTPServer(("", int(sys.argv[1]) if sys.argv[1:] else 2633), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    threading.Thread(target=SCHEDULER.run, daemon=True).start()
    while True:
        time.sleep(0.2)
        with LOCK:
            MONITORING.tick()


if __name__ == "__main__":
    main()
