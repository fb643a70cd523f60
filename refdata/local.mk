# Its users also link libjson.a, libcore.la, json-c and GLib, and libconfig for refdata_read().
noinst_LIBRARIES += librefdata.a
librefdata_a_SOURCES = \
	refdata/syntax/findings.c refdata/syntax/findings.h \
	refdata/syntax/limits.h \
	refdata/syntax/source.c refdata/syntax/source.h \
	refdata/syntax/source_set.c refdata/syntax/source_set.h \
	refdata/syntax/suggest.c refdata/syntax/suggest.h \
	refdata/syntax/syntax.c refdata/syntax/syntax.h \
	refdata/layout/layout.c refdata/layout/layout.h \
	refdata/layout/layout_codecs.h \
	refdata/layout/layout_date.c \
	refdata/layout/layout_edited.c \
	refdata/layout/layout_field.c refdata/layout/layout_field.h \
	refdata/layout/layout_float.c \
	refdata/layout/layout_frame.c refdata/layout/layout_frame.h \
	refdata/layout/layout_json.c \
	refdata/layout/layout_number.c refdata/layout/layout_number.h \
	refdata/layout/layout_record.c refdata/layout/layout_record.h \
	refdata/layout/layout_shape.c \
	refdata/layout/layout_text.c \
	refdata/layout/layout_value.c \
	refdata/layout/layout_write.c \
	refdata/files/definition.c refdata/files/definition.h \
	refdata/files/image.c refdata/files/image.h \
	refdata/files/image_bytes.c refdata/files/image_private.h \
	refdata/files/image_item.c refdata/files/image_item.h \
	refdata/files/key.c refdata/files/key.h \
	refdata/files/positions.c refdata/files/positions.h \
	refdata/files/stamp.c refdata/files/stamp.h \
	refdata/sources/cobol_copy.c refdata/sources/cobol_copy.h \
	refdata/sources/cobol_field.c refdata/sources/cobol_field.h \
	refdata/sources/cobol_form.c refdata/sources/cobol_form.h \
	refdata/sources/cobol_item.c refdata/sources/cobol_item.h \
	refdata/sources/cobol_names.c refdata/sources/cobol_names.h \
	refdata/sources/cobol_offsets.c refdata/sources/cobol_offsets.h \
	refdata/sources/cobol_picture.c refdata/sources/cobol_picture.h \
	refdata/sources/cobol_tokens.c refdata/sources/cobol_tokens.h \
	refdata/sources/cobol_tree.c refdata/sources/cobol_tree.h \
	refdata/sources/cobol_usage.c refdata/sources/cobol_usage.h \
	refdata/sources/copybook.c refdata/sources/copybook.h \
	refdata/sources/dds.c refdata/sources/dds.h \
	refdata/sources/dds_entries.c refdata/sources/dds_entries.h \
	refdata/sources/dds_field.c refdata/sources/dds_field.h \
	refdata/sources/fields.c refdata/sources/fields.h \
	refdata/sources/lines.c refdata/sources/lines.h \
	refdata/sources/search.c refdata/sources/search.h \
	refdata/settings/admission.c refdata/settings/admission.h \
	refdata/settings/business_calendar.c refdata/settings/business_calendar.h \
	refdata/settings/typed_date.c refdata/settings/typed_date.h \
	refdata/settings/typed_time.c refdata/settings/typed_time.h \
	refdata/settings/cron.c refdata/settings/cron.h \
	refdata/settings/field_names.c refdata/settings/field_names.h \
	refdata/settings/flow.c refdata/settings/flow.h \
	refdata/settings/job.c refdata/settings/job.h \
	refdata/settings/job_user.c refdata/settings/job_user.h \
	refdata/settings/name_lists.c refdata/settings/name_lists.h \
	refdata/settings/names.h \
	refdata/settings/program.c refdata/settings/program.h \
	refdata/settings/refdata.c refdata/settings/refdata.h \
	refdata/settings/secrets.c refdata/settings/secrets.h \
	refdata/settings/service.c refdata/settings/service.h \
	refdata/categories/assign.c refdata/categories/assign.h \
	refdata/categories/categories.h \
	refdata/categories/category_bridges.c \
	refdata/categories/category_replication.c \
	refdata/categories/category_end_of_day.c \
	refdata/categories/category_files.c \
	refdata/categories/category_flows.c \
	refdata/categories/category_journal.c \
	refdata/categories/category_jobs.c \
	refdata/categories/category_layouts.c \
	refdata/categories/category_lines.c \
	refdata/categories/category_monitors.c \
	refdata/categories/category_programs.c \
	refdata/categories/category_services.c \
	refdata/categories/connector.c refdata/categories/connector.h \
	refdata/categories/digests.c refdata/categories/digests.h \
	refdata/categories/entry.c refdata/categories/entry.h \
	refdata/categories/executable.c refdata/categories/executable.h \
	refdata/categories/layout_fields.c refdata/categories/layout_fields.h \
	refdata/categories/layout_types.c refdata/categories/layout_types.h \
	refdata/categories/layout_source.c refdata/categories/layout_source.h \
	refdata/categories/line_stream.c refdata/categories/line_stream.h \
	refdata/categories/setting.c refdata/categories/setting.h \
	refdata/categories/site.c refdata/categories/site.h

# What `txnmon init` writes.
dist_pkgdata_DATA = refdata/refdata.cfg

include refdata/sample/local.mk
