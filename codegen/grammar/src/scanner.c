// Finds the end of target code: the first `=}` that is not inside a string on one line.
// Nothing else of the code's syntax is known here, since it differs between languages.

#include "tree_sitter/parser.h"

enum { CODE_TEXT, ERROR_SENTINEL };

static bool take(TSLexer *lexer, int32_t character) {
  if (lexer->lookahead != character) return false;
  lexer->advance(lexer, false);
  return true;
}

// Takes one character, or `=}`, in which case the token ends before it.
static bool take_end(TSLexer *lexer) {
  lexer->mark_end(lexer);
  if (take(lexer, '=')) return take(lexer, '}');
  lexer->advance(lexer, false);
  return false;
}

// Takes what follows a quote. If no quote closes it on its line it was not a string, and the
// result says whether the code ended there.
static bool take_string(TSLexer *lexer) {
  bool ended = false;
  while (!lexer->eof(lexer) && lexer->lookahead != '\n') {
    if (take(lexer, '"')) return false;
    if (take(lexer, '\\') && lexer->lookahead == '\n') break;
    if (ended) {
      lexer->advance(lexer, false);
    } else {
      ended = take_end(lexer);
    }
  }
  return ended;
}

bool tree_sitter_lf_external_scanner_scan(void *payload, TSLexer *lexer, const bool *valid) {
  // While the parser recovers from an error, it offers every token.
  if (!valid[CODE_TEXT] || valid[ERROR_SENTINEL]) return false;
  lexer->result_symbol = CODE_TEXT;
  while (!lexer->eof(lexer)) {
    if (take(lexer, '\'')) {
      // The quote in '"' or '\"' opens no string.
      take(lexer, '\\');
      take(lexer, '"');
    } else if (take(lexer, '"') ? take_string(lexer) : take_end(lexer)) {
      return true;
    }
  }
  lexer->mark_end(lexer);
  return true;
}

void *tree_sitter_lf_external_scanner_create(void) { return NULL; }
void tree_sitter_lf_external_scanner_destroy(void *payload) {}
unsigned tree_sitter_lf_external_scanner_serialize(void *payload, char *buffer) { return 0; }
void tree_sitter_lf_external_scanner_deserialize(void *payload, const char *buffer, unsigned size) {}
