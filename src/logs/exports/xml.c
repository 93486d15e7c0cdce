#include "logs/exports/parser.h"
#include "util/arena.h"

#include <expat.h>
#include <string.h>
#include <xxhash.h>

static constexpr size_t MAX_XML_DEPTH = 256;
static constexpr size_t ELEMENT_TEXT_BATCH_SIZE = 1 << 20;

struct xml_parser {
    struct export_parser parser;
    XML_Parser handle;
    struct byte_buffer text;
    int64_t parsed_size;
    int64_t root_end; /* 0 until the root element has ended */
    size_t depth;
    uint64_t paths[MAX_XML_DEPTH + 1];
};

void append_element_text(const struct export_parser *parser, struct byte_buffer *text, uint64_t field,
                         const char *bytes, size_t size)
{
    const char *line_feed = text->size > ELEMENT_TEXT_BATCH_SIZE ? memrchr(bytes, '\n', size) : nullptr;
    const size_t completing_size = line_feed ? (size_t)(line_feed + 1 - bytes) : 0;
    if (line_feed) {
        byte_buffer_append(text, bytes, completing_size);
        add_value(parser, field, text->bytes, text->size);
        text->size = 0;
    }
    byte_buffer_append(text, bytes + completing_size, size - completing_size);
}

static void flush_text(struct xml_parser *xml)
{
    add_value(&xml->parser, xml->paths[xml->depth], xml->text.bytes, xml->text.size);
    xml->text.size = 0;
}

static void append_text(void *context, const XML_Char *bytes, int size)
{
    struct xml_parser *xml = context;
    append_element_text(&xml->parser, &xml->text, xml->paths[xml->depth], bytes, (size_t)size);
}

static void start_element(void *context, const XML_Char *name, const XML_Char **attributes)
{
    struct xml_parser *xml = context;
    flush_text(xml);
    if (xml->depth == MAX_XML_DEPTH) {
        XML_SetEndElementHandler(xml->handle, nullptr);
        XML_StopParser(xml->handle, XML_FALSE);
        return;
    }
    uint64_t path = XXH3_64bits_withSeed(name, strlen(name), xml->paths[xml->depth]);
    for (; *attributes; attributes += 2) {
        const char *key = attributes[0], *value = attributes[1];
        add_value(&xml->parser, XXH3_64bits_withSeed(key, strlen(key), ~path), value, strlen(value));
        /* Splunk writes <field k="_raw">, and Windows <Data Name="Message">. */
        if (strcmp(key, "k") == 0 || strcmp(key, "Name") == 0)
            path = XXH3_64bits_withSeed(value, strlen(value), path);
    }
    xml->paths[++xml->depth] = path;
}

static void end_element(void *context, const XML_Char *)
{
    struct xml_parser *xml = context;
    flush_text(xml);
    if (--xml->depth)
        return;
    xml->root_end = XML_GetCurrentByteIndex(xml->handle) + XML_GetCurrentByteCount(xml->handle);
    XML_StopParser(xml->handle, XML_FALSE);
}

static enum parse_status parse_xml(struct export_parser *parser, const char *bytes, size_t *size)
{
    struct xml_parser *xml = (struct xml_parser *)parser;
    if (XML_Parse(xml->handle, bytes, (int)*size, *size == 0) == XML_STATUS_OK && *size) {
        xml->parsed_size += (int64_t)*size;
        return PARSE_INCOMPLETE;
    }
    flush_text(xml);
    const int64_t end = xml->root_end ?: XML_GetCurrentByteIndex(xml->handle);
    *size = end > xml->parsed_size ? min_u64(*size, (uint64_t)(end - xml->parsed_size)) : 0;
    return xml->root_end ? PARSE_COMPLETE : PARSE_FAILED;
}

static void destroy_xml_parser(struct export_parser *parser)
{
    struct xml_parser *xml = (struct xml_parser *)parser;
    XML_ParserFree(xml->handle);
    byte_buffer_deinit(&xml->text);
    free(xml);
}

/* With no handler for them, expat loads no external entity. The text decoder has already converted UTF-16. */
struct export_parser *create_xml_parser(struct field_selector *selector)
{
    struct xml_parser *xml = xcalloc(1, sizeof *xml);
    xml->parser = (struct export_parser){"XML", parse_xml, destroy_xml_parser, selector};
    xml->handle = XML_ParserCreate("UTF-8");
    XML_SetUserData(xml->handle, xml);
    XML_SetElementHandler(xml->handle, start_element, end_element);
    XML_SetCharacterDataHandler(xml->handle, append_text);
    return &xml->parser;
}
