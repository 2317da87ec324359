-- The newest members of a state of the review queue. A translation that has been dealt with stays in its status's set,
-- and passing over those here saves a round trip for each.
-- Gives the last score looked at if there may be more, then names and scores, as JSON since that is quicker to read.
local wanted, found, last = options.wanted, {}, nil
for _ = 1, options.most, wanted do
  local top = last and '(' .. last or options.top
  local rows = call('ZRANGE', options.key, top, '-inf', 'BYSCORE', 'REV', 'LIMIT', 0, wanted, 'WITHSCORES')
  for index = 1, #rows, 2 do
    last = rows[index + 1]
    if not options.record or call('HEXISTS', options.record .. rows[index], 'proposal') == 0 then
      found[#found + 1] = { rows[index], last }
      if #found == wanted then return cjson.encode({ last, found }) end
    end
  end
  if #rows < 2 * wanted then return cjson.encode({ false, found }) end
end
return cjson.encode({ last, found })
