"""one.system.sqlquery, on SQLite tables with oned's names that are filled for each query."""
import re
import sqlite3
from base64 import b64encode
from contextlib import closing
from typing import Callable
from xml.etree import ElementTree

from lab.standins.oned.api import Api
from lab.standins.oned.objects import AUTHORIZATION, WRONG_STATE, Refusal, User
from lab.standins.oned.template import attribute_xml, element

OWNED = ("oid", "body", "uid")


def column_xml(name: str, value: object) -> str:
    text = str(value)
    if text.startswith("<"):
        return attribute_xml(f"{name}64", b64encode(text.encode()).decode())
    return attribute_xml(name, text)


def query(api: Api, user: User, sql: str) -> str:
    if user.id != 0:
        raise Refusal(AUTHORIZATION, f"User [{user.id}] not authorized to perform action.")
    tables: dict[str, tuple[tuple[str, ...], Callable[[], str]]] = {
        "cluster_pool": (OWNED, lambda: api.clusterpool_info(user)),
        "user_pool": (OWNED, lambda: api.userpool_info(user)),
        "group_pool": (OWNED, lambda: api.grouppool_info(user)),
        "host_pool": (OWNED, lambda: api.hostpool_info(user)),
        "hook_pool": (OWNED, lambda: api.hookpool_info(user, -2, -1, -1)),
        "network_pool": (OWNED, lambda: api.vnpool_info(user, -2, -1, -1)),
        "template_pool": (OWNED, lambda: api.templatepool_info(user, -2, -1, -1)),
        "vm_pool": ((*OWNED, "state"), lambda: api.vmpool_infoextended(user, -2, -1, -1, -2)),
        "document_pool": ((*OWNED, "type"),
                          lambda: element("POOL", "".join(item.xml() for item in api.documents.values())))}
    with closing(sqlite3.connect(":memory:")) as database:
        for table in tables.keys() & re.findall(r"\w+", sql):
            columns, read_pool = tables[table]
            database.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
            for node in ElementTree.fromstring(read_pool()):
                numbers = [int(node.findtext(name.upper(), "0")) for name in columns[2:]]
                database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})",
                                 (int(node.findtext("ID", "")), ElementTree.tostring(node, "unicode"), *numbers))
            if table == "vm_pool":
                database.execute("ALTER TABLE vm_pool ADD COLUMN short_body")
                for node in ElementTree.fromstring(api.vmpool_info(user, -2, -1, -1, -2)):
                    database.execute("UPDATE vm_pool SET short_body = ? WHERE oid = ?",
                                     (ElementTree.tostring(node, "unicode"), int(node.findtext("ID", ""))))
        database.execute("CREATE TABLE history (vid, seq, body)")
        for vm in api.vms.values() if "history" in sql else ():
            for number, node in enumerate(ElementTree.fromstring(vm.xml()).findall("HISTORY_RECORDS/HISTORY")):
                database.execute("INSERT INTO history VALUES (?, ?, ?)",
                                 (vm.id, number, ElementTree.tostring(node, "unicode")))
        try:
            cursor = database.execute(sql)
        except sqlite3.Error as error:
            raise Refusal(WRONG_STATE, str(error)) from None
        rows = "".join(element("ROW", "".join(column_xml(column[0], value)
                                              for column, value in zip(cursor.description, row))) for row in cursor)
    return element("SQL_COMMAND", attribute_xml("QUERY", sql) + element("RESULT", rows))
