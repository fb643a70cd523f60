/* The machine that the figures come from. */
#pragma once

/* Prints a Markdown list: the processor, the kernel, and the file system and limit of the disk. */
void machine_describe(const char *folder);

/* How often a second one process can overwrite a record and sync it, in a folder under `parent`. */
double machine_sync_rate(const char *parent);
