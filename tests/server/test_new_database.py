from contextlib import closing

from tests.sites import Site

TABLES = """
import django; django.setup()
from django.db import connection
with connection.cursor() as cursor:
    look = connection.introspection
    # Django's tables of groups and permissions, which stay empty here, get narrower keys from its models.
    unused = {'auth_group_permissions', 'auth_user_groups', 'auth_user_user_permissions'}
    for table in sorted(set(look.table_names()) - unused):
        cursor.execute(f"SELECT count(*) FROM {table}")
        print(table, cursor.fetchone())
        columns = look.get_table_description(cursor, table)
        print(sorted((each.name, str(each.type_code), each.null_ok) for each in columns))
        kinds = ("columns", "primary_key", "unique", "foreign_key", "check", "index")
        print(sorted(str([each[kind] for kind in kinds]) for each in look.get_constraints(cursor, table).values()))
"""


def test_a_new_site_has_the_tables_and_rows_that_the_migrations_would_give_it(migrated_site, tmp_path):
    with closing(Site(tmp_path)) as stepwise:
        stepwise.python(
            "import django.core.management; django.setup(); django.core.management.call_command('migrate', verbosity=0)"
        )
        assert "labeling_humanlabel" in (expected := stepwise.python(TABLES))
    assert migrated_site.python(TABLES).splitlines() == expected.splitlines()
