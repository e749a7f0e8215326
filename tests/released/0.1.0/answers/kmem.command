kmem -i kmem.rec --limit 3
