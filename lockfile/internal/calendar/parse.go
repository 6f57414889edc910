package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

var errUsage = errors.New(`give five fields (minute, hour, day, month, weekday) as in "30 2 * * *", or a name such as @daily`)

var namedSchedules = map[string]string{
	"@yearly":   "0 0 1 1 *",
	"@annually": "0 0 1 1 *",
	"@monthly":  "0 0 1 * *",
	"@weekly":   "0 0 * * 0",
	"@daily":    "0 0 * * *",
	"@midnight": "0 0 * * *",
	"@hourly":   "0 * * * *",
}

// A column is one of the five places in a crontab line.
type column struct {
	name      string
	low, high int
	// names stand for the values from low on.
	names []string
	// highAlias is set where high+1 is another way to write low, as 7 is for Sunday.
	highAlias bool
	legal     string
}

var columns = [5]column{
	{name: "minute", high: 59, legal: "0 to 59"},
	{name: "hour", high: 23, legal: "0 to 23"},
	{name: "day of the month", low: 1, high: 31, legal: "1 to 31"},
	{name: "month", low: 1, high: 12, legal: "1 to 12, or jan to dec", names: strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec")},
	{name: "weekday", high: 6, highAlias: true, legal: "0 to 7, or sun to sat", names: strings.Fields("sun mon tue wed thu fri sat")},
}

// A field is what one column of a line says.
type field struct {
	// earliest and latest differ only for cronie's "a~b", from which each host
	// picks one value at random.
	earliest, latest set
	// Debian's cron takes a field for a wildcard if it begins with a star, and
	// robfig's if any item of its list is a star without a step.
	beginsWithStar, holdsStar bool
}

// parseLine returns the readings of a clock at which any cron fires for these
// words, and those at which every cron has.
func parseLine(words []string) (starts, dues pattern, err error) {
	if len(words) == 1 && namedSchedules[words[0]] != "" {
		words = strings.Fields(namedSchedules[words[0]])
	}
	if len(words) != len(columns) || strings.Contains(words[0], "=") {
		return starts, dues, whyNotALine(words)
	}
	var fields [len(columns)]field
	for i, c := range columns {
		if fields[i], err = c.parseField(words[i]); err != nil {
			return starts, dues, err
		}
	}
	minute, hour, day, month, weekday := fields[0], fields[1], fields[2], fields[3], fields[4]

	debianNeedsBothDays := day.beginsWithStar || weekday.beginsWithStar
	robfigNeedsBothDays := day.holdsStar || weekday.holdsStar
	// Debian's cron runs a job at a fixed time once whatever the clocks do, and any
	// other by what they show. robfig's always goes by what they show.
	fixedTime := !minute.beginsWithStar && !hour.beginsWithStar
	const everyHour = 1<<24 - 1

	starts = pattern{
		minutes: minute.earliest, hours: hour.earliest, days: day.earliest, months: month.earliest, weekdays: weekday.earliest,
		needsBothDays: debianNeedsBothDays && robfigNeedsBothDays,
		catchesUp:     fixedTime,
		repeats:       !fixedTime || hour.earliest == everyHour,
	}
	dues = pattern{
		minutes: minute.latest, hours: hour.latest, days: day.latest, months: month.latest, weekdays: weekday.latest,
		needsBothDays: debianNeedsBothDays || robfigNeedsBothDays,
		repeats:       !fixedTime,
	}
	if !starts.possible() {
		return starts, dues, errors.New("no date matches it; check the day and the month")
	}
	return starts, dues, nil
}

func (c column) parseField(text string) (field, error) {
	f := field{beginsWithStar: isStar(text)}
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		if from, to, random := strings.Cut(item, "~"); random {
			first, last, err := c.parseBounds(cmp.Or(from, strconv.Itoa(c.low)), cmp.Or(to, strconv.Itoa(c.high)))
			if err != nil {
				return f, err
			}
			if first > last {
				return f, fmt.Errorf("put the lower %s of %q first", c.name, item)
			}
			f.earliest |= c.values(first, first, 1)
			f.latest |= c.values(last, last, 1)
			continue
		}
		first, last, step, err := c.parseRange(item)
		if err != nil {
			return f, err
		}
		f.earliest |= c.values(first, last, step)
		f.latest |= c.values(first, last, step)
		f.holdsStar = f.holdsStar || isStar(item) && step == 1
	}
	return f, nil
}

// isStar reports whether text begins with a star, which robfig's cron also lets
// one write as a question mark.
func isStar(text string) bool { return strings.HasPrefix(text, "*") || strings.HasPrefix(text, "?") }

// parseRange reads "*", "a" or "a-b", each of which "/step" may follow.
func (c column) parseRange(item string) (first, last, step int, err error) {
	bounds, stepText, stepped := strings.Cut(item, "/")
	step = 1
	if stepped {
		if step, err = strconv.Atoi(stepText); err != nil || step < 1 {
			return 0, 0, 0, fmt.Errorf("the step in %q must be a whole number from 1 up, as in */5", item)
		}
	}
	switch from, to, ranged := strings.Cut(bounds, "-"); {
	case from == "*" || from == "?":
		first, last = c.low, c.high
	case ranged:
		first, last, err = c.parseBounds(from, to)
	default:
		first, last, err = c.parseBounds(from, from)
		if stepped {
			last = max(first, c.high)
		}
	}
	return first, last, step, err
}

func (c column) parseBounds(from, to string) (first, last int, err error) {
	if first, err = c.parseValue(from); err == nil {
		last, err = c.parseValue(to)
	}
	return first, last, err
}

func (c column) parseValue(text string) (int, error) {
	if i := slices.Index(c.names, strings.ToLower(text)); i >= 0 {
		return c.low + i, nil
	}
	n, err := strconv.Atoi(text)
	if inRange := c.low <= n && n <= c.high || c.highAlias && n == c.high+1; err != nil || !inRange {
		return 0, fmt.Errorf("%q is no %s: use %s", text, c.name, c.legal)
	}
	return n, nil
}

// values returns a range as a set. One that runs backwards, as sat-sun does, goes
// round the end of the column.
func (c column) values(first, last, step int) set {
	size := c.high - c.low + 1
	if last < first {
		last += size
	}
	var s set
	for i := range (last-first)/step + 1 {
		s |= 1 << (c.low + (first+i*step-c.low)%size)
	}
	return s
}
