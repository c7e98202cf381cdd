/* The front-end's files for a fake rack. */
#include <openssl/pem.h>

#include "fake/devices/config_file.h"
#include "fake/devices/nmxc_private.h"
#include "util/location.h"

#define DAY (24 * 3600)
#define LONG_LIFE_DAYS 3650

static char *
file_of(const struct fake_nmxc *rack, const char *kind)
{
    g_autofree char *path = g_strdup_printf(NVL_DOMAINS_DIR "/%s.%s", rack->name, kind);

    return location_expand(path);
}

/* Takes 'memory'. */
static void
write_pem(const struct fake_nmxc *rack, const char *kind, BIO *memory)
{
    g_autofree char *path = file_of(rack, kind);
    char *data = NULL;
    long size = BIO_get_mem_data(memory, &data);
    g_autofree char *text = g_strndup(data, size);

    fake_write_private_file(path, text);
    BIO_free(memory);
}

/* It signs itself, and has been valid for a year. */
static void
write_certificate(const struct fake_nmxc *rack, const char *kind, gint64 ends)
{
    const unsigned char seed[32] = {1, (unsigned char)rack->number};
    EVP_PKEY *key = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, seed, sizeof seed);
    X509 *certificate = X509_new();
    BIO *certificate_text = BIO_new(BIO_s_mem());
    BIO *key_text = BIO_new(BIO_s_mem());

    ASN1_TIME_set(X509_getm_notBefore(certificate), clock_seconds() - 365 * DAY);
    ASN1_TIME_set(X509_getm_notAfter(certificate), ends);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                               (const unsigned char *)kind, -1, -1, 0);
    X509_set_pubkey(certificate, key);
    X509_sign(certificate, key, NULL);
    PEM_write_bio_X509(certificate_text, certificate);
    PEM_write_bio_PrivateKey(key_text, key, NULL, NULL, 0, NULL, NULL);
    write_pem(rack, kind, certificate_text);
    write_pem(rack, "key", key_text);
    X509_free(certificate);
    EVP_PKEY_free(key);
}

void
fake_nmxc_issue_certificate(struct fake_nmxc *rack, int days)
{
    LOCK_RACKS();

    rack->certificate_ends = clock_seconds() + (gint64)days * DAY;
    write_certificate(rack, "crt", rack->certificate_ends);
}

void
fake_nmxc_write_config(struct fake_nmxc *rack, const char *lines)
{
    const char *name = rack->name;
    g_autofree char *path = file_of(rack, "conf");
    g_autofree char *stem = file_of(rack, "");
    g_autoptr(GString) text = g_string_new("\n");

    write_certificate(rack, "ca", clock_seconds() + (gint64)LONG_LIFE_DAYS * DAY);
    fake_nmxc_issue_certificate(rack, LONG_LIFE_DAYS);
    g_string_append(text, lines ? lines : "");
    fake_add_default(text, "addresses", "%s-sw1, %s-sw2, %s-sw3", name, name, name);
    fake_add_default(text, "domain_uuid", "%s", rack->uuid);
    fake_add_default(text, "ca_file", "%sca", stem);
    fake_add_default(text, "certificate_file", "%scrt", stem);
    fake_add_default(text, "key_file", "%skey", stem);
    g_string_append_c(text, '\n');
    fake_write_private_file(path, text->str);
}
