#!/bin/sh
# Copy the input, and report counters in good and bad forms.
while IFS= read -r line; do
  printf '%s\n' "$line"
  echo "reporter:counter:Rows seen,$1,1" >&2
done
{
  echo 'reporter:counter:Words,signed,10'
  echo 'reporter:counter:Words,signed,-3  '
  echo 'reporter:counter:Words,too,many,1'
  echo 'reporter:counter:Words,not a number,x'
  echo 'reporter:status:nearly done'
  echo 'note:counter:Words,other prefix,5'
} >&2
