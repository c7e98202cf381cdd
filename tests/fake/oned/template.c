#include "fake/oned/template.h"

#include <libxml/parser.h>

#include "util/each.h"

/* NOLINTBEGIN(misc-no-recursion): the members of a vector are no vectors. */

static void
attribute_free(void *pointer)
{
    struct fake_attribute *attribute = pointer;

    g_free(attribute->name);
    g_free(attribute->value);
    g_clear_pointer(&attribute->members, g_ptr_array_unref);
    g_free(attribute);
}

fake_template_t *
fake_template_new(void)
{
    return g_ptr_array_new_with_free_func(attribute_free);
}

/* Takes its arguments. */
static void
append(fake_template_t *template, char *name, char *value, fake_template_t *members)
{
    struct fake_attribute *attribute = g_new(struct fake_attribute, 1);

    *attribute = (struct fake_attribute){name, value, members};
    g_ptr_array_add(template, attribute);
}

static void
append_copy(fake_template_t *template, const struct fake_attribute *attribute)
{
    if (attribute->members) {
        fake_add_vector(template, attribute->name, attribute->members);
    } else {
        append(template, g_strdup(attribute->name), g_strdup(attribute->value), NULL);
    }
}

/* Unlike the other syntax, this one keeps the case of names, and skips empty elements. */
static fake_template_t *
from_elements(xmlNode *parent, bool may_have_vectors)
{
    fake_template_t *template = fake_template_new();

    for (xmlNode *node = xmlFirstElementChild(parent); node; node = xmlNextElementSibling(node)) {
        if (may_have_vectors && xmlFirstElementChild(node)) {
            append(template, g_strdup((char *)node->name), NULL, from_elements(node, false));
        } else if (node->children) {
            xmlChar *text = xmlNodeGetContent(node);

            append(template, g_strdup((char *)node->name), g_strdup((char *)text), NULL);
            xmlFree(text);
        }
    }
    return template;
}

static void
skip_space(const char **at)
{
    while (g_ascii_isspace(**at) || **at == '#') {
        *at += **at == '#' ? strcspn(*at, "\n") : 1;
    }
}

static bool
skip_sign(const char **at, char sign)
{
    skip_space(at);
    if (**at != sign) {
        return false;
    }
    ++*at;
    return true;
}

static char *
read_word(const char **at)
{
    if (!skip_sign(at, '"')) {
        size_t length = strcspn(*at, " \t\r\n[],=\"");

        *at += length;
        return length ? g_strndup(*at - length, length) : NULL;
    }

    g_autoptr(GString) word = g_string_new(NULL);

    for (; **at != '"'; ++*at) {
        if (!**at) {
            return NULL;
        }
        *at += g_str_has_prefix(*at, "\\\"");
        g_string_append_c(word, **at);
    }
    ++*at;
    return strstr(word->str, "]]>") ? NULL : g_strdup(word->str);
}

static bool
read_attribute(const char **at, fake_template_t *template, bool may_be_vector)
{
    g_autofree char *name = read_word(at);

    if (!name || !skip_sign(at, '=')) {
        return false;
    }
    if (!may_be_vector || !skip_sign(at, '[')) {
        char *value = read_word(at);

        if (value) {
            append(template, g_ascii_strup(name, -1), value, NULL);
        }
        return value != NULL;
    }

    fake_template_t *members = fake_template_new();

    append(template, g_ascii_strup(name, -1), NULL, members);
    if (skip_sign(at, ']')) {
        return true;
    }
    do {
        if (!read_attribute(at, members, false)) {
            return false;
        }
    } while (skip_sign(at, ','));
    return skip_sign(at, ']');
}

fake_template_t *
fake_template_parse(const char *text)
{
    const char *at = text;

    skip_space(&at);
    if (*at == '<') {
        xmlDoc *doc =
            xmlReadDoc((const xmlChar *)at, NULL, "UTF-8", XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
        fake_template_t *template = doc ? from_elements(xmlDocGetRootElement(doc), true) : NULL;

        xmlFreeDoc(doc);
        return template;
    }

    g_autoptr(fake_template_t) template = fake_template_new();

    for (; *at; skip_space(&at)) {
        if (!read_attribute(&at, template, true)) {
            return NULL;
        }
    }
    return g_steal_pointer(&template);
}

const char *
fake_get(const fake_template_t *template, const char *name)
{
    FOR_EACH (struct fake_attribute, attribute, template) {
        if (attribute->value && g_str_equal(attribute->name, name)) {
            return attribute->value;
        }
    }
    return NULL;
}

int
fake_get_int(const fake_template_t *template, const char *name, int absent)
{
    const char *text = fake_get(template, name);

    return text && *text ? (int)g_ascii_strtoll(text, NULL, 10) : absent;
}

bool
fake_has(const fake_template_t *template, const char *name, const char *value)
{
    return g_strcmp0(fake_get(template, name), value) == 0;
}

void
fake_template_move(fake_template_t *from, fake_template_t *to, const char *name)
{
    for (guint i = 0; i < from->len;) {
        const struct fake_attribute *attribute = from->pdata[i];

        if (!g_str_equal(attribute->name, name)) {
            i++;
        } else if (to) {
            g_ptr_array_add(to, g_ptr_array_steal_index(from, i));
        } else {
            g_ptr_array_remove_index(from, i);
        }
    }
}

void
fake_set(fake_template_t *template, const char *name, const char *value)
{
    char *copy = g_strdup(value);

    fake_template_move(template, NULL, name);
    if (copy) {
        append(template, g_strdup(name), copy, NULL);
    }
}

void
fake_set_int(fake_template_t *template, const char *name, int value)
{
    g_autofree char *text = g_strdup_printf("%d", value);

    fake_set(template, name, text);
}

fake_template_t *
fake_vector(const fake_template_t *template, const char *name, guint n)
{
    FOR_EACH (struct fake_attribute, attribute, template) {
        if (attribute->members && g_str_equal(attribute->name, name) && n-- == 0) {
            return attribute->members;
        }
    }
    return NULL;
}

fake_template_t *
fake_add_vector(fake_template_t *template, const char *name, const fake_template_t *members)
{
    fake_template_t *copy = fake_template_new();

    FOR_EACH (struct fake_attribute, member, members) {
        append_copy(copy, member);
    }
    append(template, g_strdup(name), NULL, copy);
    return copy;
}

void
fake_remove_vector(fake_template_t *template, const fake_template_t *vector)
{
    FOR_EACH (struct fake_attribute, attribute, template) {
        if (attribute->members == vector) {
            g_ptr_array_remove(template, attribute);
            return;
        }
    }
}

void
fake_template_merge(fake_template_t *template, const fake_template_t *other)
{
    FOR_EACH (struct fake_attribute, attribute, other) {
        fake_template_move(template, NULL, attribute->name);
    }
    FOR_EACH (struct fake_attribute, attribute, other) {
        if (!attribute->members || attribute->members->len) {
            append_copy(template, attribute);
        }
    }
}

static void
append_tag(GString *xml, const char *opening, const char *tag)
{
    if (!tag) {
        return;
    }

    gsize at = xml->len;
    gsize length = strlen(tag);

    /* In one piece, as the model test spends much of its time here. */
    g_string_set_size(xml, at + strlen(opening) + length + 1);
    g_stpcpy(g_stpcpy(xml->str + at, opening), tag);
    xml->str[xml->len - 1] = '>';
}

void
fake_xml_text(GString *xml, const char *tag, const char *text)
{
    append_tag(xml, "<", tag);
    g_string_append(xml, "<![CDATA[");
    g_string_append(xml, text ? text : "");
    g_string_append(xml, "]]>");
    append_tag(xml, "</", tag);
}

void
fake_xml_int(GString *xml, const char *tag, gint64 number)
{
    char digits[24];

    g_snprintf(digits, sizeof digits, "%" G_GINT64_FORMAT, number);
    append_tag(xml, "<", tag);
    g_string_append(xml, digits);
    append_tag(xml, "</", tag);
}

void
fake_template_xml(GString *xml, const char *tag, const fake_template_t *template)
{
    append_tag(xml, "<", tag);
    FOR_EACH (struct fake_attribute, attribute, template) {
        if (attribute->members) {
            fake_template_xml(xml, attribute->name, attribute->members);
        } else {
            fake_xml_text(xml, attribute->name, attribute->value);
        }
    }
    append_tag(xml, "</", tag);
}

/* NOLINTEND(misc-no-recursion) */
