package httpapi

func (s *Server) streamEvents(c *client, _ *noInput) error {
	feed, err := c.Listen(c.r.Context())
	if err != nil {
		return err
	}
	defer feed.Close()
	st := s.openFeed(c)
	defer st.close()
	for {
		e, ok := feed.Next(st.ctx)
		switch {
		case !ok:
			return nil
		case e.Run != nil:
			st.send(event{string(e.Kind), runOf(*e.Run)})
		default:
			st.send(event{string(e.Kind), struct{}{}})
		}
	}
}
