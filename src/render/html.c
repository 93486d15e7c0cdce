/* One page that needs nothing else. It has no script, and its policy forbids scripts and every fetch. */
#include "render/render.h"

#include "render/document.h"
#include "render/figures.h"
#include "render/format.h"
#include "render/xml.h"
#include "util/assets.h"
#include "util/text.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_MEMBER_COUNT = 1000, MAX_OPEN_LINE_COUNT = 40, MAX_OPEN_GROUP_COUNT = 20 };

static const char *const tone_attributes[] = {
    [TONE_PLAIN] = "",
    [TONE_STRONG] = " class=\"strong\"",
    [TONE_FAINT] = " class=\"faint\"",
    [TONE_BAD] = " class=\"bad\"",
    [TONE_LINK] = "",
    [TONE_GOOD] = " class=\"good\"",
};

static void print_element(FILE *out, const char *name, const char *attributes, const char *text)
{
    fprintf(out, "<%s%s>", name, attributes);
    print_xml(out, text);
    fprintf(out, "</%s>", name);
}

static void print_prose(FILE *out, struct arena *arena, const char *text, bool has_commands)
{
    for (const char *opening, *closing;
         has_commands && (opening = strchr(text, '`')) && (closing = strchr(opening + 1, '`')); text = closing + 1) {
        print_xml(out, arena_strndup(arena, text, (size_t)(opening - text)));
        print_element(out, "code", "", arena_strndup(arena, opening + 1, (size_t)(closing - opening - 1)));
    }
    print_xml(out, text);
}

static void print_link(FILE *out, const char *url)
{
    fputs("<a rel=\"noreferrer\" href=\"", out);
    print_xml(out, url);
    fputs("\">", out);
    print_xml(out, url);
    fputs("</a>", out);
}

static void print_lines(FILE *out, struct arena *arena, const struct block *block)
{
    static const struct {
        const char *opening, *item, *closing;
    } markup[] = {
        [BLOCK_PROSE] = {"", "p", ""},
        [BLOCK_ITEMS] = {"<ul>", "li", "</ul>"},
        [BLOCK_STEPS] = {"<ul>", "li", "</ul>"},
        [BLOCK_LISTING] = {"<pre>", "span", "</pre>"},
    };
    fputs(markup[block->kind].opening, out);
    FOR_EACH(line, block->lines) {
        fprintf(out, "<%s%s>", markup[block->kind].item, tone_attributes[line->tone]);
        if (line->tone == TONE_LINK && starts_with(line->text, "https://"))
            print_link(out, line->text);
        else
            print_prose(out, arena, line->text, block->kind == BLOCK_STEPS);
        fprintf(out, "</%s>\n", markup[block->kind].item);
    }
    fputs(markup[block->kind].closing, out);
}

static void print_section(FILE *out, struct arena *arena, const struct block *block)
{
    if (!block->lines.count)
        return;
    const bool is_open = !block->is_minor && block->lines.count <= MAX_OPEN_LINE_COUNT;
    fprintf(out, "<details class=\"section\"%s>", is_open ? " open" : "");
    print_element(out, "summary", "", block->title);
    print_lines(out, arena, block);
    fputs("</details>\n", out);
}

static void print_status(FILE *out, const json_t *report, const json_t *group)
{
    const char *status = get_group_status_label(report, group);
    if (*status)
        fprintf(out, "<span class=\"badge %s\">%s</span>", status, status);
}

static const char *get_status_class(const json_t *incident)
{
    if (incident_is_failure(incident))
        return "failed";
    return is_healthy_incident(incident) ? "healthy" : "warning";
}

static void print_group(FILE *out, const json_t *report, const json_t *group, size_t number)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    const json_t *incident = group_get_example(report, group);
    fprintf(out, "<article id=\"group-%zu\" class=\"%s\"><header>", number, get_status_class(incident));
    print_element(out, "h2", "", format_incident_title(&arena, incident));
    print_status(out, report, group);
    if (json_get_count(group, "count") > 1)
        fprintf(out, "<span class=\"badge\">%" PRIu64 " times</span>", json_get_count(group, "count"));
    fputs("</header>\n<dl>", out);
    const block_list verdict = build_verdict_blocks(&arena, incident, group);
    FOR_EACH(block, verdict) {
        fputs(block->is_minor ? "<div class=\"minor\">" : "<div>", out);
        print_element(out, "dt", "", block->title);
        fputs("<dd>", out);
        print_lines(out, &arena, block);
        fputs("</dd></div>\n", out);
    }
    fputs("</dl>\n", out);
    JSON_EACH(deadlock, json_get_path(incident, "deadlocks"))
        print_lock_cycle(out, json_get_path(deadlock, "steps"));
    print_thread_figures(out, json_get_path(incident, "threads"));
    print_gc_chart(out, json_get_path(incident, "gc_history"));
    print_treemap(out, json_get_path(incident, "retainers"));

    const struct block members = build_members_block(&arena, report, group, MAX_MEMBER_COUNT);
    print_section(out, &arena, &members);
    const block_list details = build_detail_blocks(&arena, incident);
    FOR_EACH(block, details) {
        block->is_minor |= number > MAX_OPEN_GROUP_COUNT;
        print_section(out, &arena, block);
    }
    fputs("</article>\n", out);
}

static void print_group_table(FILE *out, const json_t *report)
{
    fputs("<nav aria-label=\"Groups\"><table><thead><tr><th "
          "class=\"count\">Count</th><th>Failure</th><th>Cause</th><th></th></tr></thead><tbody>\n",
          out);
    JSON_EACH(group, json_get_path(report, "groups")) {
        SCOPED(arena_deinit) struct arena arena = {0};
        const json_t *incident = group_get_example(report, group);
        fprintf(out, "<tr class=\"%s\"><td class=\"count\">%" PRIu64 "</td><td>", get_status_class(incident),
                json_get_count(group, "count"));
        print_element(out, "a", arena_printf(&arena, " href=\"#group-%zu\"", group_index + 1),
                      format_incident_title(&arena, incident));
        fputs("</td>", out);
        print_element(out, "td", " class=\"cause\"", get_group_cause_label(report, group));
        fputs("<td>", out);
        print_status(out, report, group);
        fputs("</td></tr>\n", out);
    }
    fputs("</tbody></table></nav>\n", out);
}

void render_html(FILE *out, const json_t *report)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    const json_t *incidents = json_get_path(report, "incidents");
    const char *summary = format_report_summary(&arena, report);
    fputs(asset_find("src/render/assets/head.html")->text, out);
    print_element(out, "title", "",
                  append_if_present(&arena, "j9triage: ", "",
                                    json_array_size(incidents) == 1
                                        ? format_incident_title(&arena, json_array_get(incidents, 0))
                                        : summary,
                                    ""));
    fprintf(out, "\n<style>\n%s</style>\n</head>\n<body>\n<main>\n<p class=\"product\">OpenJ9 crash report</p>\n",
            asset_find("src/render/assets/page.css")->text);
    print_element(out, "h1", "", summary);
    if (json_array_size(json_get_path(report, "groups")) > 1)
        print_group_table(out, report);
    const struct block failed = build_failed_inputs_block(&arena, report);
    if (failed.lines.count) {
        fputs("<article class=\"warning\">", out);
        print_element(out, "h2", "", failed.title);
        print_lines(out, &arena, &failed);
        fputs("</article>\n", out);
    }
    JSON_EACH(group, json_get_path(report, "groups"))
        print_group(out, report, group, group_index + 1);
    fputs("<footer>Made by j9triage " J9TRIAGE_VERSION "</footer>\n</main>\n</body>\n</html>\n", out);
}
