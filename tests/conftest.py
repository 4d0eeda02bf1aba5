from hypothesis import settings

settings.register_profile("seeded", deadline=None, derandomize=True, database=None)
settings.load_profile("seeded")
