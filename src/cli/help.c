#include "cli/commands.h"
#include "cli/output.h"

const struct command_entry *help_find_command(const char *name)
{
	for (const struct command_entry *entry = command_table; entry->name; entry++)
		if (text_equal(entry->name, name))
			return entry;
	return NULL;
}

void help_print_overview(struct cli *cli)
{
	struct table table = table_new(cli->pool, " | ");

	for (const struct command_entry *entry = command_table; entry->name; entry++) {
		if (!entry->summary)
			continue;
		table_add(&table, entry->name);
		table_add(&table, entry->summary);
	}
	fputs("Takes a Linux machine with only the amdgpu driver to a working XLA client.\n\n"
	      "Usage: rocstrap COMMAND [FLAGS]\n\nCommands:\n",
	      cli->out);
	table_print(&table, cli->out, "  ");
	fputs("\nStart with `rocstrap install`. `rocstrap COMMAND --help` lists a command's flags.\n", cli->out);
}

void help_print_command(struct cli *cli, const struct command_entry *entry)
{
	const struct command *command = entry->command;
	struct table table = table_new(cli->pool, " | ");

	for (const struct flag *flag = cli_all_flags(cli->pool, command); flag->name; flag++) {
		if (!flag->help)
			continue;
		table_add(&table, pool_printf(cli->pool, "%s--%s%s%s",
					      flag->letter ? pool_printf(cli->pool, "-%c, ", flag->letter) : "    ",
					      flag->name, flag->value ? " " : "", flag->value ? flag->value : ""));
		table_add(&table, flag->help);
	}
	fprintf(cli->out, "%s.\n\nUsage: rocstrap %s [FLAGS]%s%s\n\n",
		entry->summary ? entry->summary : "For rocstrap's own use", entry->name, command->operands ? " " : "",
		command->operands ? command->operands : "");
	if (command->details)
		fprintf(cli->out, "%s\n\n", command->details);
	fputs("Flags:\n", cli->out);
	table_print(&table, cli->out, "  ");
}
