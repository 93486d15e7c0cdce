#include "logs/exports/parser.h"
#include "util/lazy_library.h"
#include "util/text.h"

#include <libxml/HTMLparser.h>
#include <string.h>

static constexpr uint64_t PAGE_TEXT_FIELD = 0;
static constexpr uint64_t SCRIPT_FIELD = 1;
static constexpr size_t MAX_REFERENCE_LENGTH = 10;

struct html_parser {
    struct export_parser parser;
    htmlParserCtxtPtr handle;
    struct byte_buffer text;
};

static void append_text(void *context, const xmlChar *bytes, int size)
{
    struct html_parser *html = context;
    append_element_text(&html->parser, &html->text, PAGE_TEXT_FIELD, (const char *)bytes, (size_t)size);
}

static void add_script(void *context, const xmlChar *bytes, int size)
{
    add_value(context, SCRIPT_FIELD, (const char *)bytes, (size_t)size);
}

static void end_element(void *context, const xmlChar *name)
{
    const struct html_parser *html = context;
    const htmlElemDesc *element = LIBXML2(htmlTagLookup)(name);
    const bool ends_line = element && (!element->isinline || string_equals(element->name, "br"));
    if (ends_line && html->text.size && html->text.bytes[html->text.size - 1] != '\n')
        append_text(context, (const xmlChar *)"\n", 1);
}

static void start_element(void *context, const xmlChar *name, const xmlChar **)
{
    end_element(context, name);
}

/* HTML has no syntax errors. libxml2 discards what follows </html>, so that is left unread. */
static enum parse_status parse_html(struct export_parser *parser, const char *bytes, size_t *size)
{
    struct html_parser *html = (struct html_parser *)parser;
    const char *end = *size ? memmem(bytes, *size, "</html>", strlen("</html>")) : bytes;
    if (end)
        *size = (size_t)(end - bytes);
    LIBXML2(htmlParseChunk)(html->handle, bytes, (int)*size, end != nullptr);
    if (!end && !html->handle->disableSAX && html->handle->instate != XML_PARSER_EOF)
        return PARSE_INCOMPLETE;
    add_value(parser, PAGE_TEXT_FIELD, html->text.bytes, html->text.size);
    if (!end)
        *size = 0;
    return end ? PARSE_COMPLETE : PARSE_FAILED;
}

static void destroy_html_parser(struct export_parser *parser)
{
    struct html_parser *html = (struct html_parser *)parser;
    LIBXML2(htmlFreeParserCtxt)(html->handle);
    byte_buffer_deinit(&html->text);
    free(html);
}

static void ignore_error(void *, xmlErrorPtr)
{
}

struct export_parser *create_html_parser(struct field_selector *selector)
{
    htmlSAXHandler callbacks = {
        .startElement = start_element,
        .endElement = end_element,
        .characters = append_text,
        .ignorableWhitespace = append_text,
        .cdataBlock = add_script,
    };
    struct html_parser *html = xcalloc(1, sizeof *html);
    html->parser = (struct export_parser){"HTML", parse_html, destroy_html_parser, selector};
    LIBXML2(xmlSetStructuredErrorFunc)(nullptr, ignore_error); /* the default handler prints */
    html->handle = LIBXML2(htmlCreatePushParserCtxt)(&callbacks, html, nullptr, 0, nullptr, XML_CHAR_ENCODING_UTF8);
    LIBXML2(htmlCtxtUseOptions)(html->handle, HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING | HTML_PARSE_NONET |
                                                  HTML_PARSE_IGNORE_ENC | XML_PARSE_HUGE);
    return &html->parser;
}

/* `name` is what stands between "&" and ";". Returns 0 if it is no reference. */
static uint32_t get_referenced_character(const char *name)
{
    if (*name != '#') {
        const htmlEntityDesc *entity = LIBXML2(htmlEntityLookup)((const xmlChar *)name);
        return entity ? entity->value : 0;
    }
    const bool is_hex = name[1] == 'x' || name[1] == 'X';
    char *end;
    const unsigned long value = strtoul(name + 1 + is_hex, &end, is_hex ? 16 : 10);
    return *end || value > 0x10ffff ? 0 : (uint32_t)value;
}

bool decode_character_references(const char *text, size_t size, struct byte_buffer *output)
{
    const char *end = text + size, *copied_end = text;
    for (const char *start = text; (start = memchr(start, '&', (size_t)(end - start))); start++) {
        const char *semicolon = memchr(start, ';', min_u64((size_t)(end - start), MAX_REFERENCE_LENGTH));
        char name[MAX_REFERENCE_LENGTH] = {0};
        if (semicolon)
            memcpy(name, start + 1, (size_t)(semicolon - start - 1));
        const uint32_t character = semicolon ? get_referenced_character(name) : 0;
        if (!character)
            continue;
        byte_buffer_append(output, copied_end, (size_t)(start - copied_end));
        char encoded[4];
        byte_buffer_append(output, encoded, encode_character(character == '\n' ? '\r' : character, encoded));
        start = semicolon;
        copied_end = semicolon + 1;
    }
    if (copied_end == text)
        return false;
    byte_buffer_append(output, copied_end, (size_t)(end - copied_end));
    return true;
}
