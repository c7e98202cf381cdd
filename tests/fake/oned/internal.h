/* What the files of the fake oned share. */
#pragma once

#include "fake/oned/oned.h"
#include "one/transport.h"
#include "util/each.h"

#define RULE_BIT(number) (G_GUINT64_CONSTANT(1) << (number))
#define RULE_ONE RULE_BIT(32)
#define RULE_GROUP RULE_BIT(33)
#define RULE_ALL RULE_BIT(34)
#define RULE_SELECTOR (RULE_BIT(36) - 1)
#define RULE_DATASTORES RULE_BIT(44)

enum fake_right {
    RIGHT_USE = 1,
    RIGHT_MANAGE = 2,
    RIGHT_ADMIN = 4
};

struct fake_call {
    const struct fake_user *user;
    int only_gid; /* That of the caller's token, or -1. */
    int server;
    enum fake_kind kind; /* From the method's row. */
    const struct one_argument *arguments;

    GString *result;
    int code;       /* Of a refusal, whose message is in 'result'. */
    bool uncarried; /* The result has text that no reply can carry. */
};

#define NUMBER(n) (call->arguments[n].number)
#define TEXT(n) (call->arguments[n].text)

/* A table of these ends with an empty row. */
struct fake_method {
    const char *name;
    const char *format;
    enum fake_kind kind;
    bool (*run)(struct fake_call *call);
};

extern const struct fake_method fake_account_methods[], fake_database_methods[],
    fake_host_methods[], fake_object_methods[], fake_rule_methods[], fake_vm_methods[],
    fake_vnet_methods[], fake_zone_methods[];

struct fake_kind_info {
    const char *noun;
    const char *element;
    const char *table;
    size_t size;
    int first_id;
    guint64 rule_bit;
};

extern const struct fake_kind_info fake_kinds[N_FAKE_KINDS];

/* oned.c */
void fake_lock(void);
void fake_unlock(void);

/* These two return what a method then returns.  Without a 'call', a refusal aborts. */
bool fake_refuse(struct fake_call *call, int code, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool fake_answer(struct fake_call *call, int number);

/* objects.c */
void fake_objects_reset(void);

/* Takes 'template', which may be NULL. */
void *fake_object_new(enum fake_kind kind, const char *name, const struct fake_user *owner,
                      fake_template_t *template);
void fake_object_delete(struct fake_object *object);

/* NULL, with the call refused, if there is none or the caller lacks the right. */
void *fake_fetch(struct fake_call *call, enum fake_kind kind, int id, enum fake_right right);
fake_template_t *fake_parse(struct fake_call *call, const char *text);
bool fake_check_name(struct fake_call *call, enum fake_kind kind, const char *name, int uid);
bool fake_update_method(struct fake_call *call);
bool fake_delete_method(struct fake_call *call);

/* describe.c */
enum fake_view {
    VIEW_INFO,
    VIEW_STORED, /* Also that of most pools. */
    VIEW_SHORT,
};

void fake_describe(GString *xml, const struct fake_object *object, enum fake_view view);
void fake_describe_record(GString *xml, const struct fake_vm *vm, guint n);

/* rights.c */
bool fake_is_admin(const struct fake_call *call);
bool fake_allows(const struct fake_call *call, const struct fake_object *object,
                 enum fake_right right);
bool fake_authorize(struct fake_call *call, const struct fake_object *object,
                    enum fake_right right);
bool fake_require_admin(struct fake_call *call, const char *what);
int fake_rule_add(guint64 who, guint64 resource, guint64 rights);

/* An argument that is 0 matches any. */
void fake_rules_remove(guint64 who, guint64 resource);
void fake_rules_reset(void);

/* accounts.c */
bool fake_authenticate(struct fake_call *call, const char *credentials);

/* zone.c: -1 if it does not answer. */
int fake_server_at(const char *endpoint);

/* pci.c: these take arrays of a VM's PCI vectors. */
bool fake_pci_book(struct fake_call *call, struct fake_host *host, int vm_id,
                   const GPtrArray *requests);
void fake_pci_release(struct fake_host *host, int vm_id, const GPtrArray *requests);
bool fake_pci_has_ids(const fake_template_t *request);
GPtrArray *fake_pci_requests(const struct fake_vm *vm);

/* vnets.c */
struct fake_vnet *fake_vnet_of(struct fake_call *call, const fake_template_t *nic, int uid);
bool fake_vnet_connect(struct fake_call *call, const struct fake_vm *vm, fake_template_t *nic);

/* Frees that MAC's lease, or without one all of the VM's. */
void fake_vnets_release(int vm_id, const char *mac);
guint64 fake_mac_number(const char *text);
char *fake_mac_text(guint64 number);

/* lifecycle.c.  'conditions' are names with spaces between them. */
bool fake_vm_in(const struct fake_vm *vm, const char *conditions);
bool fake_vm_require(struct fake_call *call, const struct fake_vm *vm, const char *conditions);
void fake_vm_enter(struct fake_vm *vm, const char *condition);
void fake_vm_add_record(struct fake_vm *vm, struct fake_host *host);
bool fake_vm_place(struct fake_call *call, struct fake_vm *vm, struct fake_host *host);
void fake_vm_drop_device(struct fake_vm *vm, fake_template_t *device);
bool fake_vm_act(struct fake_call *call, struct fake_vm *vm, const char *action);
bool fake_vm_recover(struct fake_call *call, struct fake_vm *vm, int operation);
bool fake_vm_migrate(struct fake_call *call, struct fake_vm *vm, struct fake_host *host, bool live,
                     bool power_off);
