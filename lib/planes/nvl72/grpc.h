/* Calls of gRPC with one request and one reply, on a connection of grpc_http.h. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "planes/nvl72/domains.h"
#include "util/deadline.h"

/* Returns the reply's message.  The call is recorded under the domain's name, with the message in
 * base64.  The errors are those of grpc_http.h, and ERROR_RETRY for a reply that is no success. */
GBytes *grpc_call(void *connection, const struct nvl_domain *domain, const char *path,
                  const ProtobufCMessage *request, deadline_t deadline, GError **error);

typedef ProtobufCMessage protobuf_t;

/* Bytes that are no such message are ERROR_UNKNOWN. */
protobuf_t *protobuf_unpack(const ProtobufCMessageDescriptor *type, GBytes *bytes, GError **error);
void protobuf_free(protobuf_t *message);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(protobuf_t, protobuf_free)
