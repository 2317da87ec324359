-- Gives the knowledge that a translation would be pinned to now, or nil.
return knowledge_pin()
