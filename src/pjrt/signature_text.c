/* Reads the parameter list of @main from StableHLO text. */
#include "pjrt/signature.h"

#include <ctype.h>

struct scanner {
	const char *at, *end;
};

static bool at_text(const struct scanner *scanner, const char *text)
{
	return (size_t)(scanner->end - scanner->at) >= strlen(text) && memcmp(scanner->at, text, strlen(text)) == 0;
}

static void skip_blanks(struct scanner *scanner)
{
	while (scanner->at < scanner->end) {
		if (at_text(scanner, "//"))
			while (scanner->at < scanner->end && *scanner->at != '\n')
				scanner->at++;
		else if (isspace((unsigned char)*scanner->at))
			scanner->at++;
		else
			break;
	}
}

static bool take(struct scanner *scanner, const char *text)
{
	skip_blanks(scanner);
	if (!at_text(scanner, text))
		return false;
	scanner->at += strlen(text);
	return true;
}

static bool in_word(char letter)
{
	return isalnum((unsigned char)letter) || (letter && strchr("_.$%@#!", letter));
}

/* A word, a string with its quotes, an arrow, or one other character. Empty at the end. */
static struct scanner next_token(struct scanner *scanner)
{
	const char *start;

	skip_blanks(scanner);
	start = scanner->at;
	if (start == scanner->end || take(scanner, "->"))
		return (struct scanner){ start, scanner->at };
	scanner->at++;
	if (*start == '"') {
		while (scanner->at < scanner->end && *scanner->at++ != '"')
			scanner->at += scanner->at[-1] == '\\' && scanner->at < scanner->end;
	} else if (in_word(*start)) {
		while (scanner->at < scanner->end && in_word(*scanner->at))
			scanner->at++;
	}
	return (struct scanner){ start, scanner->at };
}

static bool token_is(struct scanner token, const char *text)
{
	return (size_t)(token.end - token.at) == strlen(text) && at_text(&token, text);
}

static bool take_number(struct scanner *scanner, int64_t *number)
{
	const char *start;

	skip_blanks(scanner);
	start = scanner->at;
	for (*number = 0;
	     scanner->at < scanner->end && isdigit((unsigned char)*scanner->at) && scanner->at - start < 18;)
		*number = *number * 10 + (*scanner->at++ - '0');
	return scanner->at > start;
}

static bool take_shape(struct pool *pool, struct scanner *scanner, rocstrap_shape *shape)
{
	ARRAY(int64_t) dims = { 0 };
	int64_t dim;

	if (take(scanner, element_type(ROCSTRAP_TOKEN)->mlir))
		return shape_make(shape, ROCSTRAP_TOKEN, NULL, 0);
	if (!take(scanner, "tensor") || !take(scanner, "<"))
		return false;
	while (take_number(scanner, &dim)) {
		if (!take(scanner, "x") || dims.count == RANK_MAX)
			return false;
		ARRAY_ADD(pool, &dims, dim);
	}
	for (int type = 1; element_type(type); type++) {
		struct scanner rest = *scanner;

		if (take(&rest, element_type(type)->mlir) && take(&rest, ">")) {
			*scanner = rest;
			return shape_make(shape, type, dims.items, dims.count);
		}
	}
	return false;
}

struct alias {
	struct scanner name, label;
};

typedef ARRAY(struct alias) alias_list;

/* JAX writes the Python argument's name as loc("x"), or as an alias for that, in the parameters' order. */
static struct scanner label_of(struct scanner location, const alias_list *aliases, size_t *cursor)
{
	struct scanner token = next_token(&location);

	for (size_t i = *cursor; i < aliases->count && i < *cursor + 64; i++) {
		const struct scanner *name = &aliases->items[i].name;

		if (name->end - name->at == token.end - token.at &&
		    memcmp(name->at, token.at, token.end - token.at) == 0) {
			*cursor = i;
			return aliases->items[i].label;
		}
	}
	return token;
}

/* Passes attributes and location, up to and with the comma or the closing parenthesis. */
static bool finish_parameter(struct scanner *scanner, struct scanner *location, bool *last)
{
	for (size_t depth = 0; scanner->at < scanner->end;) {
		struct scanner token = next_token(scanner);

		if (token.at == token.end)
			break;
		if (!depth && token_is(token, "loc") && at_text(scanner, "("))
			*location = (struct scanner){ scanner->at + 1, scanner->end };
		*last = token_is(token, ")");
		if (!depth && (*last || token_is(token, ",")))
			return true;
		if (strchr("([{<", *token.at))
			depth++;
		else if (strchr(")]}>", *token.at) && depth)
			depth--;
	}
	return false;
}

static bool read_parameters(struct pool *pool, struct scanner *scanner, const alias_list *aliases,
			    struct signature *signature)
{
	size_t cursor = 0;

	for (bool last = take(scanner, ")"); !last;) {
		struct scanner name = next_token(scanner), location = { scanner->end, scanner->end }, label;
		struct parameter parameter;

		if (!at_text(&name, "%") || name.end - name.at > 200 || !take(scanner, ":") ||
		    !take_shape(pool, scanner, &parameter.shape) || !finish_parameter(scanner, &location, &last) ||
		    signature->parameters.count == PARAMETERS_MAX)
			return false;
		parameter.name = pool_strndup(pool, name.at, name.end - name.at);
		label = label_of(location, aliases, &cursor);
		if (at_text(&label, "\"") && label.end - label.at > 2 && label.end - label.at < 200)
			parameter.name =
				pool_printf(pool, "%s %.*s", parameter.name, (int)(label.end - label.at), label.at);
		ARRAY_ADD(pool, &signature->parameters, parameter);
	}
	return true;
}

void signature_from_text(struct pool *pool, const char *text, size_t size, struct signature *signature)
{
	struct scanner scanner = { text, text + size }, token;
	alias_list aliases = { 0 };
	int64_t replicas;

	*signature = (struct signature){ 0 };
	if (at_text(&scanner, "ML\xefR"))
		return;
	for (token = next_token(&scanner); token.at != token.end; token = next_token(&scanner)) {
		if (token_is(token, "mhlo.num_replicas") && take(&scanner, "=") && take_number(&scanner, &replicas))
			signature->replicas = replicas;
		if (at_text(&token, "#") && take(&scanner, "=") && take(&scanner, "loc("))
			ARRAY_ADD(pool, &aliases, (struct alias){ token, next_token(&scanner) });
		if (!token_is(token, "func.func"))
			continue;
		take(&scanner, "public");
		if (token_is(next_token(&scanner), "@main") && take(&scanner, "(")) {
			signature->known = read_parameters(pool, &scanner, &aliases, signature);
			break;
		}
	}
	if (!signature->known)
		signature->parameters.count = 0;
}
