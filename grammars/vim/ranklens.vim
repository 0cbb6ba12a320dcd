" Job logs and ranklens's views. It matches the TextMate grammar, and one test holds both to the same table.
if exists('b:current_syntax')
  finish
endif
scriptencoding utf-8

" No item spans lines, so a jump into a huge log needs no look back.
syntax sync maxlines=1

" Where two items start at the same place, the later one wins.
syntax match ranklensRule /\v-{20,}|\={20,}/
syntax match ranklensFrame /\v[[:alnum:]_#]@1<!#\d+>/
syntax match ranklensAddress /\v<0x\x+>/
" The default engine runs out of memory on a long path.
syntax match ranklensPosition /\%#=1\v\c[[:alnum:]_.\/+-]@1<![[:alnum:]_.\/+-]+\.(c|cc|cpp|cxx|h|hh|hpp|cu|cuh|f|f90|f95|f03|f08|py|rs|go|jl):\d+/
syntax match ranklensSignal /\v<SIG(SEGV|ABRT|BUS|FPE|ILL|KILL|TERM|XCPU)>/
syntax match ranklensLink /\vhttps?:\/\/[^[:space:])>]+/
syntax match ranklensRank /\v^ *\d+:\ze( |$)|^\[\d+\]\ze /
syntax match ranklensProcess /\v\[\a[[:alnum:]_.-]*:\d{3,}( *:\w+:\d+)?\]|\=\=\d+\=\=|\[\d+\]PETSC ERROR:/
syntax match ranklensRank /\v\[\d+(,\d+\](\[[^][:space:]]+\])?|\])\<std(out|err|diag)\>:|\[(rank|default)\d+\]:|\[rank \d+, pid \d+ on \S+\]/
syntax match ranklensOmission /\v^ *….*/
syntax match ranklensHeading /\v^\=\= .* \=\=$|^(First cause|Best lead|Stuck):|^\d+\. /
syntax match ranklensHeading /\v^ *(Last lines before it|Stack|Source|Known issues?|No known issue|Where the job was stuck|To learn more|Not read)\ze($|[ :,])/

highlight default link ranklensAddress Number
highlight default link ranklensFrame Number
highlight default link ranklensHeading Title
highlight default link ranklensLink Underlined
highlight default link ranklensOmission Comment
highlight default link ranklensPosition String
highlight default link ranklensProcess Comment
highlight default link ranklensRank Identifier
highlight default link ranklensRule Comment
highlight default link ranklensSignal ErrorMsg

let b:current_syntax = 'ranklens'
