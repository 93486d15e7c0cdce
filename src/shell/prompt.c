#include "shell/prompt.h"

#include "shell/complete.h"
#include "util/lazy_library.h"

#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <signal.h>
#include <unistd.h>

enum { HISTORY_LINES = 1000, MOST_LISTED = 100, LISTING_WIDTH = 80 };

struct prompt {
    struct shell *shell;
    EditLine *editor;
    History *history;
    FILE *terminal;
};

static const char *prompt_text(EditLine *editor)
{
    (void)editor;
    return "> ";
}

static void list_words(FILE *terminal, const j9t_texts *words)
{
    size_t column = LISTING_WIDTH;
    for (size_t i = 0; i < min_u64(words->count, MOST_LISTED); i++) {
        const size_t width = strlen(words->items[i]) + 2;
        const bool wraps = column + width > LISTING_WIDTH;
        fprintf(terminal, "%s%s", wraps ? "\n" : "  ", words->items[i]);
        column = width + (wraps ? 0 : column);
    }
    if (words->count > MOST_LISTED)
        fprintf(terminal, "\n... and %zu more", words->count - MOST_LISTED);
    fputc('\n', terminal);
}

/* The words are sorted, so the first and the last differ soonest. It ends between characters. */
static size_t common_length(const j9t_texts *words)
{
    const char *first = words->items[0], *last = words->items[words->count - 1];
    size_t length = 0;
    while (first[length] && first[length] == last[length])
        length++;
    while (length && (first[length] & 0xc0) == 0x80)
        length--;
    return length;
}

static unsigned char complete(EditLine *editor, int key)
{
    (void)key;
    struct prompt *prompt;
    LIBEDIT(el_get)(editor, EL_CLIENTDATA, &prompt);
    SCOPED(arena_deinit) struct arena arena = {0};
    const LineInfo *info = LIBEDIT(el_line)(editor);
    const char *line = arena_strndup(&arena, info->buffer, (size_t)(info->cursor - info->buffer));
    const struct completions found = complete_line(prompt->shell, line, &arena);
    if (!found.words.count)
        return CC_REFRESH_BEEP;
    const size_t common = common_length(&found.words);
    if (found.words.count > 1 && common <= found.typed) {
        list_words(prompt->terminal, &found.words);
        return CC_REDISPLAY;
    }
    const char *word = found.words.items[0];
    const bool is_whole = found.words.count == 1 && (found.typed == strlen(line) || !strchr(word, '/'));
    LIBEDIT(el_deletestr)(editor, (int)mbstowcs(nullptr, strchr(line, '\0') - found.typed, 0));
    LIBEDIT(el_insertstr)(editor, arena_printf(&arena, "%.*s%s", (int)common, word, is_whole ? " " : ""));
    return CC_REFRESH;
}

/* It only has to make the editor's read fail. */
static void note_interrupt(int number)
{
    (void)number;
}

static void mask_interrupts(int how)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(how, &signals, nullptr);
}

static void set_up_editor(struct prompt *prompt)
{
    HistEvent event;
    LIBEDIT(history)(prompt->history, &event, H_SETSIZE, HISTORY_LINES);
    LIBEDIT(history)(prompt->history, &event, H_SETUNIQUE, 1);
    LIBEDIT(el_set)(prompt->editor, EL_CLIENTDATA, prompt);
    LIBEDIT(el_set)(prompt->editor, EL_EDITOR, "emacs");
    LIBEDIT(el_set)(prompt->editor, EL_SIGNAL, 1);
    LIBEDIT(el_set)(prompt->editor, EL_PROMPT, prompt_text);
    LIBEDIT(el_set)(prompt->editor, EL_HIST, LIBEDIT(history), prompt->history);
    /* Given narrow names, libedit makes copies that it never frees. */
    LIBEDIT(el_wset)(prompt->editor, EL_ADDFN, L"complete", L"Complete a word", complete);
    LIBEDIT(el_set)(prompt->editor, EL_BIND, "^I", "complete", nullptr);
    LIBEDIT(el_set)(prompt->editor, EL_BIND, "^R", "em-inc-search-prev", nullptr);
    LIBEDIT(el_set)(prompt->editor, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
    LIBEDIT(el_set)(prompt->editor, EL_BIND, "\033[3~", "ed-delete-next-char", nullptr);
    LIBEDIT(el_source)(prompt->editor, nullptr);
}

struct prompt *prompt_create(struct shell *shell)
{
    setlocale(LC_CTYPE, "");
    struct prompt *prompt = xcalloc(1, sizeof *prompt);
    prompt->shell = shell;
    prompt->terminal = isatty(STDOUT_FILENO) ? stdout : stderr;
    prompt->editor = LIBEDIT(el_init)("j9triage", stdin, prompt->terminal, stderr);
    prompt->history = LIBEDIT(history_init)();
    if (!prompt->editor || !prompt->history) {
        prompt_destroy(prompt);
        return nullptr;
    }
    set_up_editor(prompt);
    sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt}, nullptr);
    return prompt;
}

void prompt_destroy(struct prompt *prompt)
{
    if (!prompt)
        return;
    if (prompt->editor)
        LIBEDIT(el_end)(prompt->editor);
    if (prompt->history)
        LIBEDIT(history_end)(prompt->history);
    free(prompt);
}

const char *prompt_read(struct prompt *prompt)
{
    int count;
    mask_interrupts(SIG_UNBLOCK);
    const char *line = LIBEDIT(el_gets)(prompt->editor, &count);
    const bool was_interrupted = count < 0 && errno == EINTR;
    mask_interrupts(SIG_BLOCK);
    HistEvent event;
    if (!line)
        fputc('\n', prompt->terminal);
    else if (command_in_line(line))
        LIBEDIT(history)(prompt->history, &event, H_ENTER, line);
    return was_interrupted ? "" : line;
}
