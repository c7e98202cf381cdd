/* A system log in memory, so that no test writes to this machine's. */
#pragma once

/* Makes it the audit log's, and empties it. */
void fake_syslog_start(void);

/* How many records it has been given. */
int fake_syslog_count(void);
