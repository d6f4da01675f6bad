# Count the words that are not in the file named by `list`.
BEGIN { while ((getline word < list) > 0) stop[word] }
{ for (i = 1; i <= NF; i++) if (!($i in stop)) print $i "\t1" }
