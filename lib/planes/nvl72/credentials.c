#include "planes/nvl72/credentials.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/each.h"
#include "util/location.h"

#define WARNING_DAYS 30

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)

static bool
check_readable(const struct nvl_domain *domain, const char *key, const char *path, GError **error)
{
    if (*path && access(path, R_OK) != 0) {
        return fail(error, ERROR_FAILED, "cannot read %s: %s; put it there, or correct %s in %s",
                    path, g_strerror(errno), key, domain->path);
    }
    return true;
}

static bool
is_in_remotes(const char *path)
{
    g_autofree char *named_tree = location_expand("$VAR/remotes");
    g_autofree char *tree = realpath(named_tree, NULL);
    g_autofree char *file = realpath(path, NULL);

    return tree && file && g_str_has_prefix(file, tree) && file[strlen(tree)] == '/';
}

bool
nvl_credentials_check_files(const struct nvl_domain *domain, GError **error)
{
    struct stat info;

    if (domain->security != NVL_PLAIN &&
        !check_readable(domain, "ca_file", domain->ca_file, error)) {
        return false;
    }
    if (domain->security != NVL_MTLS) {
        return true;
    }
    if (!check_readable(domain, "certificate_file", domain->certificate_file, error) ||
        !check_readable(domain, "key_file", domain->key_file, error)) {
        return false;
    }
    if (is_in_remotes(domain->key_file)) {
        return fail(error, ERROR_FAILED,
                    "%s is in the remotes tree, which OpenNebula copies to each host; get a new "
                    "key, and keep it elsewhere",
                    domain->key_file);
    }
    if (stat(domain->key_file, &info) == 0 && info.st_mode & (S_IRWXG | S_IRWXO)) {
        return fail(error, ERROR_FAILED, "others can read %s; give it mode 0600", domain->key_file);
    }
    return true;
}

static gint64
seconds_of(const ASN1_TIME *time)
{
    struct tm parts = {0};

    return ASN1_TIME_to_tm(time, &parts) ? timegm(&parts) : 0;
}

static char *
format_time(gint64 seconds)
{
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(seconds);

    return date ? g_date_time_format(date, "%F %R UTC") : g_strdup("an unknown day");
}

/* All in the file, in its order; at least one. */
static GPtrArray *
read_certificates(const char *path, GError **error)
{
    g_autoptr(BIO) file = BIO_new_file(path, "r");
    g_autoptr(GPtrArray) certificates = g_ptr_array_new_with_free_func((GDestroyNotify)X509_free);
    X509 *next = NULL;

    while (file && (next = PEM_read_bio_X509(file, NULL, NULL, ""))) {
        g_ptr_array_add(certificates, next);
    }
    if (!certificates->len) {
        error_set(error, ERROR_FAILED, "%s has no certificate; save one there in PEM", path);
        return NULL;
    }
    return g_steal_pointer(&certificates);
}

static bool
check_dates(const X509 *certificate, const char *path, char **warning, GError **error)
{
    gint64 begins = seconds_of(X509_get0_notBefore(certificate));
    gint64 ends = seconds_of(X509_get0_notAfter(certificate));
    gint64 now = clock_seconds();
    g_autofree char *date = format_time(now < begins ? begins : ends);

    if (now < begins) {
        return fail(error, ERROR_FAILED,
                    "the certificate %s is not valid before %s; check this machine's clock", path,
                    date);
    }
    if (now > ends) {
        return fail(error, ERROR_FAILED, "the certificate %s expired on %s; renew it", path, date);
    }
    /* One that is renewed each month would else always warn. */
    if (warning && !*warning && ends - now < MIN(WARNING_DAYS * 24 * 3600, (ends - begins) / 4)) {
        *warning = g_strdup_printf("the certificate %s expires on %s; renew it", path, date);
    }
    return true;
}

static bool
check_key(const struct nvl_domain *domain, const X509 *certificate, GError **error)
{
    g_autoptr(BIO) file = BIO_new_file(domain->key_file, "r");
    g_autoptr(EVP_PKEY) key = file ? PEM_read_bio_PrivateKey(file, NULL, NULL, "") : NULL;

    if (!key) {
        return fail(error, ERROR_FAILED, "%s has no key; save one there in PEM, without a password",
                    domain->key_file);
    }
    if (!X509_check_private_key(certificate, key)) {
        return fail(error, ERROR_FAILED,
                    "%s is not the key of %s; use the two that belong together", domain->key_file,
                    domain->certificate_file);
    }
    return true;
}

/* Of those with the subject of 'like', or with NULL of all. */
static const X509 *
find_longest_lasting(const GPtrArray *certificates, const X509 *like)
{
    const X509 *best = NULL;

    FOR_EACH (X509, certificate, certificates) {
        if ((!like || X509_subject_name_cmp(certificate, like) == 0) &&
            (!best ||
             ASN1_TIME_compare(X509_get0_notAfter(certificate), X509_get0_notAfter(best)) > 0)) {
            best = certificate;
        }
    }
    return best;
}

/* Nothing here says which authority has signed the controller's certificate.  So any that is about
 * to end gets a warning, unless the file has its renewal, and the file fails only with its last. */
static bool
check_authorities(const char *path, char **warning, GError **error)
{
    g_autoptr(GPtrArray) authorities = read_certificates(path, error);

    if (!authorities) {
        return false;
    }
    FOR_EACH (X509, authority, authorities) {
        check_dates(find_longest_lasting(authorities, authority), path, warning, NULL);
    }
    return check_dates(find_longest_lasting(authorities, NULL), path, warning, error);
}

static bool
check_contents(const struct nvl_domain *domain, char **warning, GError **error)
{
    if (domain->security == NVL_MTLS) {
        g_autoptr(GPtrArray) chain = read_certificates(domain->certificate_file, error);

        if (!chain || !check_dates(chain->pdata[0], domain->certificate_file, warning, error) ||
            !check_key(domain, chain->pdata[0], error)) {
            return false;
        }
    }
    return domain->security == NVL_PLAIN || !*domain->ca_file ||
           check_authorities(domain->ca_file, warning, error);
}

bool
nvl_credentials_check(const struct nvl_domain *domain, char **warning, GError **error)
{
    bool usable =
        nvl_credentials_check_files(domain, error) && check_contents(domain, warning, error);

    /* libcurl would take what is left in this thread's queue for errors of its own. */
    ERR_clear_error();
    return usable;
}
