/* OpenNebula's templates: attributes in order, each a text or a vector of texts.  A vector's
 * members are a template too. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Of struct fake_attribute. */
typedef GPtrArray fake_template_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(fake_template_t, g_ptr_array_unref)

struct fake_attribute {
    char *name;
    char *value;              /* NULL for a vector. */
    fake_template_t *members; /* NULL for a text. */
};

fake_template_t *fake_template_new(void);

/* Reads either syntax.  Returns NULL if oned would not. */
fake_template_t *fake_template_parse(const char *text);

/* The first text of that name, or NULL. */
const char *fake_get(const fake_template_t *template, const char *name);
int fake_get_int(const fake_template_t *template, const char *name, int absent);
bool fake_has(const fake_template_t *template, const char *name, const char *value);

/* Replaces all of that name.  A NULL 'value' only removes. */
void fake_set(fake_template_t *template, const char *name, const char *value);
void fake_set_int(fake_template_t *template, const char *name, int value);

/* The nth vector of that name, or NULL. */
fake_template_t *fake_vector(const fake_template_t *template, const char *name, guint n);

#define FAKE_FOR_EACH_VECTOR(vector, template, name)                                               \
    for (guint vector##_n = 0, vector##_go = 1; vector##_go; vector##_go = 0)                      \
        for (fake_template_t * vector; (vector = fake_vector(template, name, vector##_n));         \
             vector##_n++)

/* Appends a copy of 'members', which may be NULL, and returns the copy. */
fake_template_t *fake_add_vector(fake_template_t *template, const char *name,
                                 const fake_template_t *members);
void fake_remove_vector(fake_template_t *template, const fake_template_t *vector);

/* Each name in 'other' replaces all of that name.  An empty vector only removes. */
void fake_template_merge(fake_template_t *template, const fake_template_t *other);

/* Moves all of that name. */
void fake_template_move(fake_template_t *from, fake_template_t *to, const char *name);

/* As oned does, this leaves "]]>" unescaped.  Without a 'tag', nothing encloses the attributes. */
void fake_template_xml(GString *xml, const char *tag, const fake_template_t *template);

void fake_xml_text(GString *xml, const char *tag, const char *text);
void fake_xml_int(GString *xml, const char *tag, gint64 number);
